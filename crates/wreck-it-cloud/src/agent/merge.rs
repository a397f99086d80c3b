//! Merges a pull request at the commit that the engine has checked, and at no other.

use std::time::Duration;

use http::Method;
use serde_json::json;
use wreck_it_core::{Assignment, CommitId, Errand, Merge};

use super::facts::{Facts, Memo, Pull, Repository};
use super::machine::{Step, person, wait};
use super::{CloudAgent, memo_of};
use crate::{Result, unavailable};

/// GitHub works out whether a pull request can be merged a moment after its base has moved.
const LOOKS: u32 = 5;
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

const AFTER_A_REFUSAL: Duration = Duration::from_hours(3);

impl CloudAgent {
    pub(super) async fn merge_checked(
        &self,
        assignment: &Assignment,
        head: &CommitId,
    ) -> Result<Merge> {
        let mut memo =
            Memo { verified: Some(head.clone()), refused_until: None, ..memo_of(assignment) };
        // The checks took time, and an administrator's token would merge whatever GitHub thinks.
        let mut facts = self.settled_facts(assignment).await?;
        let step = self.decide(assignment, &mut facts, &mut memo).await?;
        let is_sent = matches!(step, Step::Deliver { .. });
        let instead = match (step, facts.pull.as_ref().filter(|pull| pull.head == *head)) {
            (Step::Deliver { .. }, Some(pull)) if pull.mergeable != "MERGEABLE" => {
                wait("GitHub has yet to say whether it can be merged")
            }
            (Step::Deliver { .. }, Some(pull)) if pull.is_merge_queue_enabled => {
                self.enqueue(pull, &mut memo).await?
            }
            (Step::Deliver { .. }, Some(pull)) => {
                match self.merge_now(assignment, pull, &facts.repository).await? {
                    Ok(commit) => return Ok(Merge::Done(commit)),
                    Err(step) => step,
                }
            }
            (step, _) => step,
        };
        let wait = if let Step::Wait(wait) = instead { wait } else { None };
        let is_refused = is_sent && wait.as_ref().is_some_and(|wait| wait.is_for_a_person);
        memo.refused_until = is_refused.then(|| jiff::Timestamp::now() + AFTER_A_REFUSAL);
        Ok(Merge::Later(Errand { wait, memo: memo.stored(), ..assignment.errand.clone() }))
    }

    async fn settled_facts(&self, assignment: &Assignment) -> Result<Facts> {
        for look in 1.. {
            let facts = self.survey(std::slice::from_ref(assignment)).await?.remove(0);
            if look == LOOKS
                || facts
                    .pull
                    .as_ref()
                    .is_none_or(|it| it.mergeable != "UNKNOWN" || it.pr_state != "OPEN")
            {
                return Ok(facts);
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
        }
        unreachable!("the last look returns")
    }

    async fn enqueue(&self, pull: &Pull, memo: &mut Memo) -> Result<Step> {
        let mutation = "mutation Enqueue($input: EnqueuePullRequestInput!) { enqueuePullRequest(input: $input) { clientMutationId } }";
        let input = json!({"pullRequestId": pull.id, "expectedHeadOid": pull.head});
        Ok(match self.github().await?.mutate(mutation, input).await? {
            Ok(()) => {
                memo.queued = Some(pull.head.clone());
                wait("it is in the merge queue")
            }
            Err(why) => person(&format!("the merge queue refused it: {why}")),
        })
    }

    async fn merge_now(
        &self,
        assignment: &Assignment,
        pull: &Pull,
        allows: &Repository,
    ) -> Result<Result<CommitId, Step>> {
        let github = self.github().await?;
        let (subject, body) = assignment
            .commit_message
            .split_once("\n\n")
            .unwrap_or((&assignment.commit_message, ""));
        let methods = [
            ("squash", allows.squash_merge_allowed),
            ("merge", allows.merge_commit_allowed),
            ("rebase", allows.rebase_merge_allowed),
        ];
        let mut refusal = "the repository allows no way of merging".to_owned();
        for (method, _) in methods.into_iter().filter(|(_, is_allowed)| *is_allowed) {
            let request = json!({
                "sha": pull.head,
                "merge_method": method,
                "commit_title": format!("{subject} (#{})", pull.number),
                "commit_message": body,
            });
            let reply = github
                .api
                .write(Method::PUT, &github.url(format!("pulls/{}/merge", pull.number)), &request)
                .await?;
            refusal = reply.message();
            match reply.status.as_u16() {
                200 => {
                    return reply.body["sha"]
                        .as_str()
                        .unwrap_or_default()
                        .to_owned()
                        .try_into()
                        .map(Ok)
                        .map_err(unavailable);
                }
                409 => return Ok(Err(Step::Wait(None))),
                405 if refusal.contains("Base branch was modified") => {
                    return Ok(Err(Step::Wait(None)));
                }
                // A ruleset may allow fewer ways than the repository does.
                405 if refusal.contains("not allowed") => {}
                _ => break,
            }
        }
        Ok(Err(person(&format!("GitHub refused to merge it: {refusal}"))))
    }
}
