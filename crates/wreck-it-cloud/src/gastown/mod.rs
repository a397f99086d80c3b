//! A Gas Town as an executor, through its `bd` and `gt` commands.
//!
//! A town would start a task as soon as the one before it is closed, checked or not. So each part of the
//! graph is submitted only when it is ready, and each attempt merges into a branch of its own, from
//! which the engine takes the work.

mod graph;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wreck_it_core::{
    AgentError, Assignment, CommitId, Config, Delivery, Digest, Errand, Executor, Metering, Phase,
    Problem, Profile, Progress, Refusal, Setback, SetbackKind, Task, TaskId, Wait, async_trait,
    text,
};
use wreck_it_host::files;
use wreck_it_host::git::Repo;
use wreck_it_host::process::{self, Program};

pub use self::graph::beads_graph;
use crate::{Result, unavailable};

const LABEL: &str = "wreck-it";
const PATIENCE: Duration = Duration::from_mins(10);
/// A bead is closed before the town's merge queue has dealt with its work.
const MERGE_QUEUE: SignedDuration = SignedDuration::from_mins(15);

pub struct GasTown {
    repo: Arc<Repo>,
    config: Config,
    /// Where `bd` finds the rig's beads, and `gt` the town.
    dir: PathBuf,
    rig: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Bead {
    id: String,
    status: String,
    assignee: String,
    labels: Vec<String>,
}

impl GasTown {
    pub fn new(repo: Arc<Repo>, work_dir: &Path, config: Config) -> Self {
        let dir = config.gastown_rig.as_ref().map_or(repo.root.clone(), |rig| {
            files::resolve(&work_dir.join(files::expand_home(rig)))
        });
        let rig = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { repo, config, dir, rig }
    }

    async fn call(&self, program: &str, args: &[&str]) -> Result<Vec<u8>> {
        let running = Program::new(program).args(args).dir(&self.dir).output_within(PATIENCE);
        let command = format!("`{program} {}`", args[0]);
        let output = running.await.map_err(unavailable)?;
        let output = output.ok_or_else(|| unavailable(format!("{command} does not finish")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        Err(unavailable(format!(
            "{command} failed: {}",
            text::headline(&String::from_utf8_lossy(&output.stderr), 300)
        )))
    }

    async fn json<T: DeserializeOwned + Default>(&self, program: &str, args: &[&str]) -> Result<T> {
        let answer: serde_json::Result<Option<T>> =
            serde_json::from_slice(&self.call(program, args).await?);
        answer
            .map(Option::unwrap_or_default)
            .map_err(|error| unavailable(format!("`{program} {}` gave no JSON: {error}", args[0])))
    }

    async fn beads(&self) -> Result<Vec<Bead>> {
        self.json("bd", &["list", "--label", LABEL, "--all", "--limit", "0", "--json"]).await
    }

    /// Creates the beads that are missing, each after those of the tasks that it depends on.
    async fn submit(&self, missing: &[&Assignment], beads: &[Bead]) -> Result<()> {
        let node = |it: &&Assignment| {
            graph::node(
                &it.task,
                &it.prompt,
                &[LABEL.to_owned(), attempt_label(it), task_label(&it.task.id)],
            )
        };
        let mut edges = Vec::new();
        for Assignment { task, .. } in missing {
            let bead_of = |id| {
                beads
                    .iter()
                    .find(|bead| bead.status == "closed" && bead.labels.contains(&task_label(id)))
            };
            let before = task.depends_on.iter().filter_map(bead_of);
            edges.extend(
                before.map(|bead| json!({"from_key": task.id, "to_id": bead.id, "type": "blocks"})),
            );
        }
        let plan = json!({"nodes": Vec::from_iter(missing.iter().map(node)), "edges": edges});
        let file = tempfile::NamedTempFile::with_suffix(".json").map_err(unavailable)?;
        files::write(file.path(), plan.to_string()).map_err(unavailable)?;
        self.call("bd", &["create", "--graph", &file.path().to_string_lossy(), "--json"])
            .await
            .map(drop)
    }

    /// The task's own choice, or the one set for a label or its role, or the one named after a label.
    async fn agent_for(&self, task: &Task) -> Result<Option<String>> {
        let registry: Vec<Value> = self.json("gt", &["config", "agent", "list", "--json"]).await?;
        let names: Vec<_> = registry.iter().filter_map(|agent| agent["name"].as_str()).collect();
        let keys = || task.labels.iter().map(String::as_str).chain([task.role.as_str()]);
        match task
            .agent
            .as_ref()
            .or_else(|| keys().find_map(|key| self.config.gastown_agents.get(key)))
        {
            Some(name) if !names.contains(&name.as_str()) => {
                Err(AgentError::Unusable(Problem::new(
                    format!(
                        "the town has no agent named \"{name}\", which task \"{}\" is for",
                        task.id
                    ),
                    format!("Use one of: {}.", text::list(names, 20)),
                )))
            }
            Some(name) => Ok(Some(name.clone())),
            None => Ok(keys().find(|key| names.contains(key)).map(str::to_owned)),
        }
    }

    async fn sling(&self, assignment: &Assignment, bead: &Bead) -> Result<Progress> {
        let (mut errand, staging, remote) =
            (assignment.errand.clone(), staging(assignment), &assignment.remote);
        let Some(start) =
            errand.memo["start"].as_str().filter(|_| errand.ticket.as_ref() == Some(&bead.id))
        else {
            let tip =
                self.repo.fetch_branch(remote, &assignment.branch).await.map_err(unavailable)?;
            (errand.ticket, errand.memo) = (
                Some(bead.id.clone()),
                json!({"start": tip.ok_or_else(|| unavailable("the branch is not on the remote"))?, "staging": staging}),
            );
            return Ok(Progress::Moved(errand));
        };
        if bead.status == "open" && bead.assignee.is_empty() {
            let (start, agent) = (
                CommitId::try_from(start.to_owned()).map_err(unavailable)?,
                self.agent_for(&assignment.task).await?,
            );
            self.repo.deepen(remote, &assignment.branch).await.map_err(unavailable)?;
            self.repo.push_own(remote, Some(&start), &staging).await.map_err(unavailable)?;
            let mut args =
                vec!["sling", &bead.id, &self.rig, "--merge", "mr", "--base-branch", &staging];
            args.extend(agent.iter().flat_map(|agent| ["--agent", agent]));
            self.call("gt", &args).await?;
        }
        errand.enter(Phase::AgentWorking, Timestamp::now());
        Ok(Progress::Moved(errand))
    }

    /// A closed bead proves nothing, since Beads has no status for failure.
    async fn follow(&self, assignment: &Assignment, bead: Option<&Bead>) -> Result<Progress> {
        let (mut errand, now) = (assignment.errand.clone(), Timestamp::now());
        let failed = |errand, kind, reason| {
            Ok(Progress::Candidate(errand, Delivery::Failed(Setback::new(kind, reason))))
        };
        let waits = |errand, reason: String, is_for_a_person| {
            Ok(Progress::StillWorking(Errand {
                wait: Some(Wait { reason, is_for_a_person }),
                ..errand
            }))
        };
        match bead.map(|bead| bead.status.as_str()) {
            None => failed(errand, SetbackKind::Declined, "its bead was deleted"),
            Some("closed") if errand.phase == Phase::AgentWorking => {
                errand.enter(Phase::NeedsVerification, now);
                Ok(Progress::Moved(errand))
            }
            Some("closed") => {
                let staging = errand.memo["staging"].as_str().unwrap_or_default();
                match self
                    .repo
                    .fetch_branch(&assignment.remote, staging)
                    .await
                    .map_err(unavailable)?
                {
                    None => failed(errand, SetbackKind::Agent, "its branch is gone"),
                    Some(head)
                        if errand.memo["start"] == head.as_str()
                            && now < errand.since + MERGE_QUEUE =>
                    {
                        waits(
                            errand,
                            "its bead is closed, and the town has yet to merge any work".to_owned(),
                            false,
                        )
                    }
                    Some(head) => Ok(Progress::Candidate(
                        Errand { wait: None, ..errand },
                        Delivery::Branch { head },
                    )),
                }
            }
            Some(status @ ("blocked" | "deferred")) => {
                waits(errand, format!("its bead is {status}"), true)
            }
            _ if errand.since.checked_add(assignment.time_limit).is_ok_and(|end| now > end) => {
                failed(errand, SetbackKind::Agent, "the town did not finish in time")
            }
            _ => Ok(Progress::StillWorking(Errand { wait: None, ..errand })),
        }
    }

    /// The branches of attempts that did not land stay, for a person to look at.
    async fn close(
        &self,
        Assignment { errand, remote, is_done, .. }: &Assignment,
        beads: &[Bead],
    ) -> Result<()> {
        let prefix = format!("{LABEL}-attempt:{}-", errand.key);
        for bead in beads.iter().filter(|it| {
            it.status != "closed" && it.labels.iter().any(|it| it.starts_with(&prefix))
        }) {
            self.call(
                "bd",
                &["close", &bead.id, "--force", "--reason", "wreck-it has ended this attempt"],
            )
            .await?;
        }
        match errand.memo["staging"].as_str().filter(|_| *is_done) {
            Some(staging)
                if self
                    .repo
                    .fetch_branch(remote, staging)
                    .await
                    .map_err(unavailable)?
                    .is_some() =>
            {
                self.repo.push_own(remote, None, staging).await.map_err(unavailable)
            }
            _ => Ok(()),
        }
    }
}

/// Each trigger is a new bead, whether or not the last one cost an attempt.
fn round(Assignment { errand, .. }: &Assignment) -> String {
    format!("{}-{}", errand.key, errand.since.as_millisecond())
}

fn attempt_label(assignment: &Assignment) -> String {
    format!("{LABEL}-attempt:{}", round(assignment))
}

fn task_label(task: &TaskId) -> String {
    format!("{LABEL}-task:{}", Digest::of(task.as_str()))
}

fn staging(assignment: &Assignment) -> String {
    format!("wreck-it/gastown/{}-{}", assignment.task.id.slug(), round(assignment))
}

#[async_trait]
impl Executor for GasTown {
    async fn profile(&self) -> Result<Profile, Refusal> {
        if let Some(missing) =
            ["bd", "gt"].into_iter().find(|program| process::find(program).is_none())
        {
            let problem = Problem::new(
                format!("Gas Town's `{missing}` is not on PATH"),
                "Install it, or choose another runtime.",
            );
            return Err(Refusal::Agent(problem));
        } else if !self.dir.is_dir() || self.rig.starts_with('-') {
            return Err(Problem::new(
                format!("{} is no rig's folder", self.dir.display()),
                "Correct gastown_rig.",
            )
            .into());
        }
        Ok(Profile {
            metering: Metering::Nothing,
            ..Profile::new(format!("Gas Town's agents, in the rig {}", self.rig))
        })
    }

    async fn advance(
        &self,
        assignments: &[Assignment],
        progress: &mut Vec<Progress>,
    ) -> Result<()> {
        let mut beads = self.beads().await?;
        let own = |beads: &[Bead], it: &Assignment| {
            beads.iter().find(|bead| bead.labels.contains(&attempt_label(it))).cloned()
        };
        let is_missing =
            |it: &&Assignment| it.errand.phase == Phase::NeedsTrigger && own(&beads, it).is_none();
        let missing: Vec<_> = assignments.iter().filter(is_missing).collect();
        if !missing.is_empty() {
            for assignment in &missing {
                // An attempt that ran out of time may still be open.
                self.close(assignment, &beads).await?;
            }
            self.submit(&missing, &beads).await?;
            beads = self.beads().await?;
        }
        for assignment in assignments {
            progress.push(match assignment.errand.phase {
                Phase::Completed => {
                    self.close(assignment, &beads).await.map(|()| Progress::Closed)?
                }
                Phase::NeedsTrigger => {
                    let bead = own(&beads, assignment).ok_or_else(|| {
                        unavailable("`bd list` does not show a bead that was just made")
                    })?;
                    self.sling(assignment, &bead).await?
                }
                _ => {
                    self.follow(
                        assignment,
                        beads
                            .iter()
                            .find(|bead| Some(&bead.id) == assignment.errand.ticket.as_ref()),
                    )
                    .await?
                }
            });
        }
        Ok(())
    }
}
