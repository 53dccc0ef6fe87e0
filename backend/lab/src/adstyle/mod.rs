//! AdStyle: each round, an LLM looks for the styles that confuse the detector most, and the detector trains on them.

pub mod equations;
mod proposal;
pub mod selection;

use anyhow::Result;
use itertools::Itertools;
use rand::RngExt;
use wolfcheck_shared::{
    styles::TONES,
    training::{Candidate, Event, Round, Sample},
};

use self::selection::Scored;
use crate::course::{Course, Rewritten, Student, Syllabus, Turn, Tutor};

const SAMPLE_CHARS: usize = 600;

/// The scores of the candidates that have any, with their places.
type ByPlace = Vec<(usize, Scored)>;

pub struct AdStyle;

impl Tutor for AdStyle {
    fn prepare(&mut self, course: &Course, mut turn: Turn) -> Result<Syllabus> {
        if turn.history.is_empty() {
            let (rewrites, dropped) = in_tones(course, &turn.name)?;
            return Ok(Syllabus {
                lessons: course.lessons_with(&rewrites),
                rewrites,
                dropped,
                ..Syllabus::default()
            });
        }
        let (mut candidates, scored) = propose(course, &mut turn)?;
        let prompt_diversity = select(course, &mut turn, &mut candidates, scored)?;
        let chosen = candidates
            .iter()
            .filter(|candidate| candidate.selected)
            .map(|candidate| candidate.prompt.as_str());
        let (rewrites, dropped) =
            course.writer.augment(&turn.name, &chosen.collect_vec(), &course.split.rewritten)?;
        let mut all = rewrites.clone();
        if course.recipe.recall {
            let (name, earlier) =
                (format!("{}, recalling", turn.name), chosen_prompts(turn.history).collect_vec());
            all.extend(in_tones(course, &name)?.0);
            all.extend(
                course
                    .writer
                    .augment(
                        &name,
                        &earlier.iter().map(String::as_str).collect_vec(),
                        &course.split.rewritten,
                    )?
                    .0,
            );
        }
        Ok(Syllabus { lessons: course.lessons_with(&all), rewrites, dropped, candidates, prompt_diversity })
    }
}

/// In SheepDog's four tones. A row that has rewrites of its own uses those.
fn in_tones(course: &Course, name: &str) -> Result<(Vec<Rewritten>, usize)> {
    let Course { writer, split, .. } = course;
    let (bought, dropped) =
        writer.augment(name, &TONES.map(|tone| tone.instruction), &writer.lacking(&split.rewritten))?;
    Ok(([writer.own(&split.train, |example| !example.is_attack()), bought].concat(), dropped))
}

fn propose(course: &Course, turn: &mut Turn) -> Result<(Vec<Candidate>, ByPlace)> {
    let Course { recipe, writer, split, observer, .. } = course;
    // The known prompts are scored again, since the detector has changed.
    let mut tried = TONES
        .iter()
        .map(|tone| tone.instruction.to_owned())
        .chain(chosen_prompts(turn.history))
        .collect_vec();
    let mut trajectory = Vec::new();
    for prompt in &tried {
        let rewrites =
            writer.rewrite(&format!("{}: scoring the known prompts", turn.name), prompt, &split.probe)?;
        trajectory.extend(
            probe_auc(course, turn.student, &rewrites)?
                .map(|auc| (prompt.clone(), equations::confusion(auc))),
        );
    }

    // One at a time, so that each proposal learns from the last.
    let (mut candidates, mut all_scored) = (Vec::new(), Vec::new());
    for number in 1..=recipe.candidates {
        let stage = format!("{}: candidate {number} of {}", turn.name, recipe.candidates);
        observer.progress(&stage, 0, split.probe.len())?;
        let shown = proposal::shown(&trajectory, recipe.trajectory);
        let Some(prompt) = proposal::propose(writer.llm, &shown, &tried, turn.rng.random::<u16>().into())?
        else {
            continue;
        };
        let (candidate, scored) = assess(course, turn.student, &stage, &prompt)?;
        observer.event(Event::Candidate {
            round: turn.history.len(),
            index: candidates.len(),
            candidate: candidate.clone(),
        })?;
        trajectory.extend(candidate.confusion.map(|confusion| (prompt.clone(), confusion)));
        all_scored.extend(scored.map(|scored| (candidates.len(), scored)));
        tried.push(prompt);
        candidates.push(candidate);
    }
    Ok((candidates, all_scored))
}

fn assess(
    course: &Course,
    student: &dyn Student,
    stage: &str,
    prompt: &str,
) -> Result<(Candidate, Option<Scored>)> {
    let (writer, probe) = (&course.writer, &course.split.probe);
    let rewrites = writer.rewrite(stage, prompt, probe)?;
    let auc = probe_auc(course, student, &rewrites)?;
    let same = auc
        .map(|_| writer.count_same_meaning(&format!("{stage}, judging meaning"), &rewrites))
        .transpose()?;
    let (coherency, adversarialness) =
        (same.map(|same| equations::coherency(same, probe.len())), auc.map(equations::adversarialness));

    let originals = rewrites.iter().map(|rewrite| course.text(rewrite.row)).collect_vec();
    let restyled = rewrites.iter().map(|rewrite| rewrite.text.as_str()).collect_vec();
    let shift =
        equations::embedding_shift(student.embed(&originals)?.view(), student.embed(&restyled)?.view());
    let scored = shift
        .zip(adversarialness.zip(coherency))
        .map(|(shift, (adversarialness, coherency))| Scored { shift, adversarialness, coherency });

    let opening = |text: &str| text.chars().take(SAMPLE_CHARS).collect();
    let candidate = Candidate {
        prompt: prompt.to_owned(),
        auc,
        confusion: auc.map(equations::confusion),
        adversarialness,
        coherency,
        unusable: probe.len() - rewrites.len(),
        sample: rewrites
            .first()
            .map(|first| Sample { original: opening(course.text(first.row)), rewrite: opening(&first.text) }),
        selected: false,
        reason: None,
    };
    Ok((candidate, scored))
}

/// Gives the diversity of the chosen prompts.
fn select(
    course: &Course,
    turn: &mut Turn,
    candidates: &mut [Candidate],
    scored: ByPlace,
) -> Result<Option<f64>> {
    let (places, scored): (Vec<usize>, Vec<_>) = scored.into_iter().unzip();
    let picks = selection::choose(course.recipe.selection, &scored, course.recipe.select, turn.rng);
    for (index, candidate) in candidates.iter_mut().enumerate() {
        let pick = picks.iter().find(|(pick, _)| places[*pick] == index);
        candidate.selected = pick.is_some();
        candidate.reason = Some(match pick {
            Some((_, reason)) => reason.clone(),
            None if candidate.auc.is_some() => "Not drawn.".to_owned(),
            None => "Too few of its rewrites were usable to score it.".to_owned(),
        });
        course.observer.event(Event::Candidate {
            round: turn.history.len(),
            index,
            candidate: candidate.clone(),
        })?;
    }
    Ok(equations::diversity(&picks.iter().map(|&(pick, _)| &scored[pick].shift).collect_vec()))
}

/// Undefined when most rewrites were unusable. Read as 0.5, that would make a broken prompt look best.
fn probe_auc(course: &Course, student: &dyn Student, rewrites: &[Rewritten]) -> Result<Option<f64>> {
    if rewrites.len() * 2 < course.split.probe.len() { Ok(None) } else { course.auc(student, rewrites) }
}

pub fn chosen_prompts(rounds: &[Round]) -> impl Iterator<Item = String> {
    rounds
        .iter()
        .flat_map(|round| &round.candidates)
        .filter(|candidate| candidate.selected)
        .map(|candidate| candidate.prompt.clone())
}
