//! Looks at all errands at once. When nothing has changed, that is one request against the rate limit.

use http::StatusCode;
use serde_json::{Value, json};
use wreck_it_core::{Assignment, Errand, Phase};

use super::CloudAgent;
use super::facts::{FRAGMENTS, Facts, Memo, Pull, Runs, Session, Sessions};
use crate::github::bots::ACTOR;
use crate::github::ci::{self, CHECKS, Ci};
use crate::{Result, unavailable};

pub(super) const BATCH: usize = 50;
const PAGE: usize = 100;

impl CloudAgent {
    /// For at most [`BATCH`] of them.
    pub(super) async fn survey(&self, assignments: &[Assignment]) -> Result<Vec<Facts>> {
        let errands = || assignments.iter().map(|assignment| &assignment.errand);
        let issues: String = errands()
            .filter_map(issue_of)
            .map(|n| format!("i{n}: issue(number: {n}) {{ ...Ticket }} "))
            .collect();
        let pulls: String = errands()
            .filter_map(|it| it.pull)
            .map(|n| format!("p{n}: pullRequest(number: {n}) {{ ...Work }} "))
            .collect();
        if issues.is_empty() {
            return Ok(vec![Facts::default(); assignments.len()]);
        }
        // A fragment that is not used is an error.
        let [lead, ticket, work] = FRAGMENTS;
        let of_pulls = if pulls.is_empty() { String::new() } else { format!("{work} {CHECKS}") };
        let query = format!(
            "query Errands($owner: String!, $name: String!) {{ repository(owner: $owner, name: $name) {{ nameWithOwner \
             defaultBranchRef {{ name }} squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed {issues}{pulls}}} }} \
             {ACTOR} {lead} {ticket} {of_pulls}"
        );
        let data: Value = self.github().await?.query(&query, json!({})).await?;
        let repository = &data["repository"];
        let facts = |errand: &Errand| {
            let part = |kind, number: Option<u64>| {
                number.map_or(&Value::Null, |n| &repository[format!("{kind}{n}")])
            };
            Ok(Facts {
                issue: serde::Deserialize::deserialize(part('i', issue_of(errand)))?,
                pull: serde::Deserialize::deserialize(part('p', errand.pull))?,
                repository: serde::Deserialize::deserialize(repository)?,
                expects_ci: false,
            })
        };
        let unreadable = |error: serde_json::Error| {
            unavailable(format!("GitHub's answer cannot be read: {error}"))
        };
        errands().map(facts).collect::<Result<_, _>>().map_err(unreadable)
    }

    /// Adds what only the REST API has.
    pub(super) async fn look_closer(
        &self,
        errand: &Errand,
        facts: &mut Facts,
        memo: &mut Memo,
    ) -> Result<()> {
        let Some(pull) =
            facts.pull.as_ref().filter(|pull| pull.pr_state == "OPEN" && errand.is_live())
        else {
            return Ok(());
        };
        self.read_timeline(pull.number, &mut memo.sessions).await?;
        if errand.phase == Phase::NeedsVerification {
            self.read_runs(pull, &mut memo.runs).await?;
            let has_none =
                Ci::of(pull.status_check_rollup.as_ref(), &memo.runs.checks) == Ci::Absent;
            facts.expects_ci = has_none && self.has_pull_request_ci().await?;
        }
        Ok(())
    }

    async fn read_timeline(&self, pull: u64, sessions: &mut Sessions) -> Result<()> {
        let github = self.github().await?;
        loop {
            let url = github.url(format!(
                "issues/{pull}/timeline?per_page={PAGE}&page={}",
                sessions.full_pages + 1
            ));
            let reply = github.api.get(&url, sessions.etag.as_deref()).await?;
            if reply.status == StatusCode::NOT_MODIFIED {
                return Ok(());
            }
            let etag = reply.header("etag").map(str::to_owned);
            let page = reply.json()?;
            let page = page.as_array().map(Vec::as_slice).unwrap_or_default();
            sessions.events.clone_from(&sessions.events_on_full_pages);
            page.iter().for_each(|item| note(item, &mut sessions.events));
            if page.len() < PAGE {
                sessions.etag = etag;
                return Ok(());
            }
            (sessions.events_on_full_pages, sessions.etag) = (sessions.events.clone(), None);
            sessions.full_pages += 1;
        }
    }

    async fn read_runs(&self, Pull { head, .. }: &Pull, runs: &mut Runs) -> Result<()> {
        let github = self.github().await?;
        let etag = runs.etag.as_deref().filter(|_| runs.head.as_ref() == Some(head));
        let reply = github
            .api
            .get(&github.url(format!("actions/runs?per_page={PAGE}&head_sha={head}")), etag)
            .await?;
        if reply.status != StatusCode::NOT_MODIFIED {
            let etag = reply.header("etag").map(str::to_owned);
            *runs =
                Runs { head: Some(head.clone()), etag, checks: ci::workflow_runs(&reply.json()?) };
        }
        Ok(())
    }

    async fn has_pull_request_ci(&self) -> Result<bool> {
        let github = self.github().await?;
        let ask = async || {
            let runs = github
                .api
                .get(&github.url("actions/runs?event=pull_request&per_page=1"), None)
                .await?
                .json()?;
            Ok(runs["total_count"].as_u64() > Some(0))
        };
        self.has_ci.get_or_try_init(ask).await.copied()
    }
}

fn note(item: &Value, events: &mut Vec<Session>) {
    let is_by_a_bot = item["user"]["type"] == "Bot"
        && item["user"]["login"].to_string().to_lowercase().contains("copilot");
    match item["event"].as_str().unwrap_or_default() {
        "copilot_work_started" => events.push(Session::Started),
        "copilot_work_finished" => events.push(Session::Finished),
        "copilot_work_finished_failure" => events.push(Session::Failed),
        // Copilot's code review is reported to begin like a session, and to end with only this.
        "reviewed" if is_by_a_bot && events.len() > 1 => {
            events.pop_if(|last| *last == Session::Started);
        }
        _ => {}
    }
}

pub(super) fn issue_of(errand: &Errand) -> Option<u64> {
    errand.ticket.as_ref()?.parse().ok()
}
