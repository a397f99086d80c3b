//! Whether a commit's CI has passed. Check runs, commit statuses and workflow runs each know a part.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wreck_it_core::text;

use super::bots::BOTS;
use super::{GitHub, Nodes};

const LOG_BYTES: usize = 4_000;
const MOST_LOGS: usize = 3;

pub(crate) const CHECKS: &str = "fragment Checks on StatusCheckRollup { state contexts(first: 100) { totalCount nodes { \
    ... on CheckRun { name status conclusion url: detailsUrl summary job: databaseId } \
    ... on StatusContext { name: context state url: targetUrl summary: description } } } }";

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Rollup {
    state: String,
    contexts: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Check {
    pub(crate) name: String,
    /// Of a check run or a workflow run that has finished.
    conclusion: Option<String>,
    /// Of a commit status.
    state: Option<String>,
    pub(crate) url: Option<String>,
    summary: Option<String>,
    job: Option<u64>,
    pub(crate) run: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ci {
    /// Nothing ran, or all was skipped. That is no pass.
    Absent,
    Pending,
    /// Waiting for a person's approval.
    Held(Vec<Check>),
    Cancelled(Check),
    Red(Vec<Check>),
    Passed,
}

/// The newest run of each workflow, less the agents' own.
pub(crate) fn workflow_runs(reply: &Value) -> Vec<Check> {
    let is_an_agents = |run: &&Value| {
        let path = run["path"].as_str().unwrap_or_default();
        ["dynamic/copilot-", "dynamic/agents/"].iter().any(|start| path.starts_with(start))
    };
    let mut runs: Vec<_> = reply["workflow_runs"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|it| !is_an_agents(it))
        .collect();
    runs.sort_by_key(|run| run["id"].as_u64());
    let newest: BTreeMap<_, _> = runs
        .into_iter()
        .map(|run| ((run["workflow_id"].as_u64(), run["event"].as_str()), run))
        .collect();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let check = |run: &Value| Check {
        name: text(&run["name"]).unwrap_or_default(),
        conclusion: text(&run["conclusion"])
            .or_else(|| text(&run["status"]).filter(|it| it == "action_required")),
        url: text(&run["html_url"]),
        run: run["id"].as_u64(),
        ..Check::default()
    };
    newest.into_values().map(check).collect()
}

impl Ci {
    pub(crate) fn of(rollup: Option<&Rollup>, runs: &[Check]) -> Self {
        let mut checks = runs.to_vec();
        if let Some(Rollup { state, contexts }) = rollup {
            let Nodes::<Check>(seen) = serde_json::from_value(contexts.clone()).unwrap_or_default();
            // Where some cannot be seen, their sum can still speak against a pass.
            if contexts["totalCount"].as_u64() != Some(seen.len() as u64) && state != "SUCCESS" {
                checks.push(Check {
                    name: "a check".to_owned(),
                    state: Some(state.clone()),
                    ..Check::default()
                });
            }
            let is_an_agents = |it: &Check| {
                it.name == "copilot-pull-request-reviewer"
                    || BOTS.iter().any(|bot| bot.name == it.name)
            };
            checks.splice(..0, seen.into_iter().filter(|check| !is_an_agents(check)));
        }
        let result = |check: &Check| {
            check
                .conclusion
                .as_ref()
                .or(check.state.as_ref())
                .map(|it| it.to_lowercase())
                .unwrap_or_default()
        };
        let with = |results: &[&str]| {
            Vec::from_iter(
                checks.iter().filter(|it| results.contains(&result(it).as_str())).cloned(),
            )
        };
        let (red, held) = (
            with(&["failure", "error", "timed_out", "startup_failure"]),
            with(&["action_required"]),
        );
        let cancelled = with(&["cancelled", "stale"]);
        if !red.is_empty() {
            Self::Red(red)
        } else if !held.is_empty() {
            Self::Held(held)
        } else if with(&["success", "neutral", "skipped"]).len() + cancelled.len() < checks.len() {
            Self::Pending
        } else if let Some(check) = cancelled.into_iter().next() {
            Self::Cancelled(check)
        } else if with(&["success"]).is_empty() {
            Self::Absent
        } else {
            Self::Passed
        }
    }
}

impl GitHub {
    /// What failed, with the end of each job's log where that can be had.
    pub(crate) async fn explain(&self, failures: &[Check]) -> String {
        let mut report = String::new();
        for (number, Check { name, url, summary, job, .. }) in failures.iter().enumerate().take(20)
        {
            report += &format!("{name} failed: {}\n", url.as_deref().unwrap_or_default());
            report.extend(
                summary.iter().map(|summary| format!("{}\n", text::excerpt(summary, 1_000))),
            );
            if let Some(job) = job.filter(|_| number < MOST_LOGS) {
                let log = self
                    .api
                    .download(&self.url(format!("actions/jobs/{job}/logs")))
                    .await
                    .unwrap_or_default();
                // What follows the last error is the runner cleaning up.
                let end = log
                    .rfind("##[error]")
                    .and_then(|at| Some(at + log[at..].find('\n')?))
                    .unwrap_or(log.len());
                report += &format!(
                    "{}\n",
                    &log[log.ceil_char_boundary(end.saturating_sub(LOG_BYTES))..end]
                );
            }
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Checks and runs as `name:conclusion`. A `?` is a check that the token cannot see.
    fn verdict(state: &str, checks: &str, runs: &str) -> String {
        let node = |check: &str| {
            check.split_once(':').map(|(name, it)| json!({"name": name, "conclusion": Some(it).filter(|it| !it.is_empty())}))
        };
        let nodes: Vec<_> = checks.split_whitespace().map(node).collect();
        let rollup = Rollup {
            state: state.to_owned(),
            contexts: json!({"totalCount": nodes.len(), "nodes": nodes}),
        };
        let run = |(id, run): (usize, &str)| {
            let (path, conclusion) = run.split_once(':').unwrap();
            json!({"id": id, "workflow_id": path.len(), "path": path, "conclusion": conclusion})
        };
        let runs = workflow_runs(
            &json!({"workflow_runs": Vec::from_iter(runs.split_whitespace().enumerate().map(run))}),
        );
        format!("{:?}", Ci::of(Some(&rollup), &runs)).split('(').next().unwrap().to_owned()
    }

    #[test]
    fn only_a_real_check_that_passed_is_a_pass() {
        for (state, checks, runs, expected) in [
            ("SUCCESS", "test:SUCCESS lint:SKIPPED", "ci:success", "Passed"),
            ("SUCCESS", "copilot:SUCCESS", "dynamic/copilot-swe-agent/copilot:success", "Absent"),
            ("SUCCESS", "test:SKIPPED", "", "Absent"),
            ("FAILURE", "copilot:FAILURE test:SUCCESS", "", "Passed"),
            ("SUCCESS", "lint:SUCCESS", "ci:action_required", "Held"),
            ("SUCCESS", "lint:SUCCESS", "ci:startup_failure", "Red"),
            ("PENDING", "test: lint:SUCCESS", "", "Pending"),
            ("SUCCESS", "test:SOMETHING_NEW", "", "Pending"),
            ("FAILURE", "test:CANCELLED", "", "Cancelled"),
            ("SUCCESS", "", "ci:cancelled ci:success", "Passed"),
            ("FAILURE", "?", "ci:success", "Red"),
            ("SUCCESS", "?", "", "Absent"),
        ] {
            assert_eq!(verdict(state, checks, runs), expected, "{checks} / {runs}");
        }
    }
}
