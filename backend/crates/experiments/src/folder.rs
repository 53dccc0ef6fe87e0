//! The paths that a study or a job names.

use std::{
    collections::BTreeMap,
    fs,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use wolfcheck_hub::{digest::sha256_of_file, is_repository_name};
use wolfcheck_shared::{
    method::FieldKind,
    recipe::Recipe,
    study::{NetworkMethod, Study},
};
use wolfcheck_training::methods;

/// Where the paths start.
pub enum StudyFolder {
    /// For a team's member. A detector holds the files that it was made from, so it could leak any other.
    Confined(PathBuf),
    Unconfined(PathBuf),
}

impl StudyFolder {
    /// It judges by the spelling alone, so a refusal does not tell what exists.
    pub(crate) fn resolve(&self, path: &str) -> Result<PathBuf> {
        let library = match self {
            Self::Confined(library) => library,
            Self::Unconfined(folder) => return Ok(folder.join(path)),
        };
        let inside = Path::new(path).strip_prefix(library).unwrap_or(Path::new(path));
        ensure!(
            inside.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            "{path} lies outside the server's library. Name a model on the hub, or a path within the library"
        );
        Ok(library.join(inside))
    }

    /// Refuses a recipe that names a path that is not allowed.
    pub fn check_recipe(&self, recipe: &Recipe) -> Result<()> {
        models_of(recipe).iter().try_for_each(|(_, source)| self.resolve(source).map(drop))
    }

    pub fn check_study(&self, study: &Study) -> Result<()> {
        study.encoders.iter().try_for_each(|method| self.check_recipe(&method.recipe))?;
        for NetworkMethod { source, lexicon, vision, .. } in &study.networks {
            [source]
                .into_iter()
                .chain(lexicon)
                .chain(vision)
                .try_for_each(|path| self.resolve(path).map(drop))?;
        }
        Ok(())
    }

    /// The recipe, with the whole path of each model that is a folder.
    pub fn locate_models(&self, recipe: &Recipe) -> Result<Recipe> {
        let locate = |(field, source): (String, String)| Ok((field, self.model_source(&source)?.into()));
        Ok(recipe.clone().with(models_of(recipe).into_iter().map(locate).collect::<Result<_>>()?)?)
    }

    /// A folder among the study's files, or else a name on the hub.
    pub(crate) fn model_source(&self, source: &str) -> Result<String> {
        let folder = self.resolve(source)?;
        if folder.is_dir() {
            return Ok(folder.to_str().context("A folder's name is not UTF-8")?.to_owned());
        }
        ensure!(
            is_repository_name(source),
            "{} is no folder, and {source} is no name on the hub",
            folder.display()
        );
        Ok(source.to_owned())
    }

    /// The digests of a model's files. Empty for a model on the hub, which its name identifies.
    pub(crate) fn model_digests(&self, source: &str) -> Result<BTreeMap<String, String>> {
        digests_of_folder(&self.resolve(source)?)
    }
}

/// The fields of a recipe that name a model, with their values.
fn models_of(recipe: &Recipe) -> Vec<(String, String)> {
    let values = json!(recipe);
    let fields = methods::catalog().fields().filter(|field| field.kind == FieldKind::Model);
    fields.filter_map(|field| Some((field.name.clone(), values[&field.name].as_str()?.to_owned()))).collect()
}

/// Of the files that lie directly in it, by their names.
pub fn digests_of_folder(folder: &Path) -> Result<BTreeMap<String, String>> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    files
        .map(|file| Ok((file.file_name().to_string_lossy().into_owned(), sha256_of_file(&file.path())?)))
        .collect()
}
