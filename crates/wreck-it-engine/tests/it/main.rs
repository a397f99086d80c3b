//! The engine as a library, with an executor of the caller's own.

#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use wreck_it_core::{
    Agent, AgentError, Assignment, Delivery, Errand, Executor, Observer, Phase, Profile, Progress,
    Refusal, Request, Runtime, StopReason, Team, async_trait,
};
use wreck_it_engine::{Choice, Project, Run, Scope};
use wreck_it_testkit::Sandbox;

/// Has a commit for each attempt. The first fails the check.
struct Elsewhere(Vec<String>);

#[async_trait]
impl Executor for Elsewhere {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile::new("scripted"))
    }

    async fn advance(
        &self,
        all: &[Assignment],
        progress: &mut Vec<Progress>,
    ) -> Result<(), AgentError> {
        progress.extend(all.iter().map(|Assignment { errand, attempt, .. }| match errand.phase {
            Phase::NeedsTrigger => {
                Progress::Moved(Errand { phase: Phase::NeedsVerification, ..errand.clone() })
            }
            Phase::Completed => Progress::Closed,
            _ => {
                let head = self.0[*attempt as usize - 1].clone().try_into().unwrap();
                Progress::Candidate(errand.clone(), Delivery::Branch { head })
            }
        }));
        Ok(())
    }
}

struct Unwanted;

#[async_trait]
impl Agent for Unwanted {
    async fn profile(&self) -> Result<Profile, Refusal> {
        Ok(Profile::new("never called"))
    }

    fn may_be_a_script(&self) -> bool {
        true
    }

    async fn work(&self, _: &Request<'_>, _: &mut dyn Observer) -> Result<String, AgentError> {
        panic!("no work is done here")
    }
}

/// The engine runs in this process, so the test starts itself again inside a sandbox.
#[test]
fn a_commit_from_elsewhere_is_guarded_checked_and_landed_like_any_other() {
    if let Ok(commits) = std::env::var("REMOTE_COMMITS") {
        return tokio::runtime::Runtime::new().unwrap().block_on(run_with(&commits));
    }
    let mut repo = Sandbox::new(std::env::current_exe().unwrap());
    repo.tasks("a");
    repo.sh("git clone -q --bare . ../origin && git remote add origin ../origin");
    let commits = repo.sh(
        "for text in wrong right; do git switch -q --detach main; mkdir .wreck-it; echo $text > a.txt
         echo > .wreck-it/own; git add a.txt .wreck-it; git commit -qm Theirs; git rev-parse HEAD; done; git switch -q main",
    );
    repo.set_env("REMOTE_COMMITS", commits);
    repo.run("wreck-it a_commit_from_elsewhere").exits(0).says("1 passed");
    assert_eq!(
        (repo.landed().as_str(), repo.sh("git -C ../origin show main:a.txt").as_str()),
        ("a", "right")
    );
    assert_eq!(repo.committed(), "README.md a.txt");
}

async fn run_with(commits: &str) {
    let executor = Arc::new(Elsewhere(commits.lines().map(str::to_owned).collect()));
    let mut project = Project::open(".".as_ref(), Choice::default()).await.unwrap();
    project.config.verify_command = Some("! grep -qs wrong a.txt".to_owned());
    project.config.runtime = Some(Runtime::Gastown);
    let team = Team::new(Arc::new(Unwanted)).with_executor(Runtime::Gastown, executor);
    let run = Run::prepare(project, team, Scope::default()).await.unwrap();
    let ending = run.execute(Box::new(|_, _, _| {}), std::future::pending()).await.unwrap();
    assert!(ending.reason == StopReason::Finished && ending.is_complete(), "{ending:?}");
}
