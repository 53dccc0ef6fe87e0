use wolfcheck_shared::{
    jobs::{Resumption, TrainingRequest},
    recipe::Recipe,
    team::DatasetReport,
    training::{Event, JobState},
};
use wolfcheck_store::{Location, NewJob, Store, Superseded};

#[tokio::test]
async fn only_the_newest_attempt_of_a_running_job_may_write() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Location { data_dir: folder.path().join("a b?#%é"), ..Location::default() })
        .await
        .unwrap();
    let dataset = store
        .add_dataset("posts", Vec::new(), &Default::default(), &DatasetReport::default(), &[])
        .await
        .unwrap();
    let payload = &TrainingRequest {
        dataset: dataset.id.clone(),
        name: None,
        recipe: Recipe::default(),
        token_budget: None,
        method: None,
    };
    let job = NewJob { payload, title: &str::to_owned, datasets: vec![dataset.id], member: "ada" };
    let id = store.create_job(job).await.unwrap().id;
    let finished = Event::State { state: JobState::Finished, message: None };

    let first = store.claim_job(&id).await.unwrap().unwrap();
    let second = store.claim_job(&id).await.unwrap().unwrap();
    assert!(store.record(&first, &finished).await.unwrap_err().is::<Superseded>());
    let late = store.finish(&first, &finished, || panic!("a late worker published")).await;
    assert!(late.unwrap_err().is::<Superseded>());
    store.cancel_job(&id).await.unwrap();
    assert!(store.record(&second, &finished).await.unwrap_err().is::<Superseded>());
    assert!(store.claim_job(&id).await.unwrap().is_none());

    store.resume_job(&id, &Resumption::default()).await.unwrap();
    let third = store.claim_job(&id).await.unwrap().unwrap();
    store.record(&third, &finished).await.unwrap();
    assert_eq!(store.job(&id).await.unwrap().state, JobState::Finished);
    assert!(
        store.cancel_job(&id).await.is_err() && store.resume_job(&id, &Resumption::default()).await.is_err()
    );
    assert!(store.events(&id, 2).await.unwrap().iter().map(|event| event.number).eq(3..=7));

    let counts = async || store.count_jobs().await.unwrap().into_iter().filter(|&(_, jobs)| jobs != 0);
    assert!(counts().await.eq([("finished".to_owned(), 1)]));
    store.delete_job(&id, "ada").await.unwrap();
    assert_eq!(counts().await.count(), 0);
}
