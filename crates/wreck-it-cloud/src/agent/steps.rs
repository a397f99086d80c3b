//! Carries out what the machine has decided.

use std::collections::HashMap;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};
use wreck_it_core::{
    Assignment, Delivery, Errand, Phase, Progress, Setback, SetbackKind, Wait, text,
};

use super::CloudAgent;
use super::facts::{Facts, Memo, Pull};
use super::machine::Step;
use super::survey::issue_of;
use crate::github::notes::{Issue, Note};
use crate::{GitHub, Result, unavailable};

const OPENING: &str =
    "wreck-it has a task for you. Do what the block below says, in one pull request.";

/// One step for each of some errands, which share what has been looked up.
pub(super) struct Turn<'a> {
    agent: &'a CloudAgent,
    github: &'a GitHub,
    /// When the first of them that has no issue was handed out.
    since: Option<Timestamp>,
    issues: Option<Vec<Issue>>,
    pub(super) has_readied: bool,
    bot_ids: HashMap<&'static str, String>,
}

/// How a step leaves an errand.
enum Next {
    Moved,
    Waits(Option<Wait>),
    Delivers(Delivery),
}

impl<'a> Turn<'a> {
    pub(super) async fn new(agent: &'a CloudAgent, all: &[Assignment]) -> Result<Self> {
        let since =
            all.iter().filter(|it| it.errand.ticket.is_none()).map(|it| it.errand.since).min();
        Ok(Self {
            agent,
            github: agent.github().await?,
            since,
            issues: None,
            has_readied: false,
            bot_ids: HashMap::new(),
        })
    }

    pub(super) async fn take(
        &mut self,
        step: Step,
        assignment: &Assignment,
        facts: &Facts,
        mut memo: Memo,
    ) -> Result<Progress> {
        let mut errand = assignment.errand.clone();
        let next = match (step, &facts.pull) {
            (Step::Close, _) => {
                return self.close(assignment, facts).await.map(|()| Progress::Closed);
            }
            (Step::Wait(wait), _) => Next::Waits(wait),
            (Step::Fail { setback, is_spent }, pull) => {
                (memo.is_spent, memo.judged) =
                    (is_spent, pull.as_ref().map(|pull| pull.head.clone()));
                Next::Delivers(Delivery::Failed(setback))
            }
            (
                step @ (Step::OpenIssue
                | Step::Assign
                | Step::Reset
                | Step::Enter(_)
                | Step::Track(_)),
                _,
            ) => {
                self.with_issue(step, assignment, facts, &mut errand, &mut memo).await?;
                Next::Moved
            }
            (step, pull) => {
                let pull = pull
                    .as_ref()
                    .expect("the machine takes the other steps only with a pull request");
                self.with_pull(step, assignment, pull, &mut errand, &mut memo).await?
            }
        };
        errand.link = facts
            .pull
            .as_ref()
            .filter(|_| errand.pull.is_some())
            .map(|pull| pull.url.clone())
            .or(errand.link);
        errand.memo = memo.stored();
        Ok(match next {
            Next::Moved => Progress::Moved(errand),
            Next::Waits(wait) => Progress::StillWorking(Errand { wait, ..errand }),
            Next::Delivers(delivery) => {
                Progress::Candidate(Errand { wait: None, ..errand }, delivery)
            }
        })
    }

    async fn with_issue(
        &mut self,
        step: Step,
        assignment: &Assignment,
        facts: &Facts,
        errand: &mut Errand,
        memo: &mut Memo,
    ) -> Result<()> {
        let (marker, now) = (marker(errand), Timestamp::now());
        let note = Note { opening: OPENING, marker: &marker, quotation: &assignment.prompt };
        let issue_id = facts.issue.as_ref().map_or("", |issue| &issue.id);
        match step {
            Step::OpenIssue => {
                // No issue is opened for an agent that could not be given it.
                self.bot_id(assignment).await?;
                let issue = match self.find_issue(&marker).await? {
                    Some(issue) => issue,
                    None => {
                        let title = format!(
                            "[wreck-it] {}: {}",
                            assignment.task.id, assignment.task.description
                        );
                        self.github.open_issue(&title, &note).await?
                    }
                };
                (errand.ticket, errand.link) = (Some(issue.number.to_string()), Some(issue.url));
            }
            Step::Assign => {
                let bot = self.bot_id(assignment).await?;
                self.github.assign(issue_id, Some((&bot, &assignment.branch))).await?;
                errand.enter(Phase::AgentWorking, now);
            }
            Step::Reset => {
                self.close_pull(facts).await?;
                if let Some((issue, number)) = facts.issue.as_ref().zip(issue_of(errand)) {
                    self.github.assign(issue_id, None).await?;
                    // The agent reads the issue as it is when it is assigned, so it gets the task's memory.
                    self.github
                        .edit_issue(number, json!({"state": "open", "body": note.body()}))
                        .await?;
                    let past_refusal = issue.comments.0.last().map(|comment| comment.created_at);
                    *memo = Memo {
                        past_pull: errand.pull.unwrap_or(memo.past_pull),
                        past_refusal,
                        ..Memo::default()
                    };
                } else {
                    (errand.ticket, *memo) = Default::default();
                }
                errand.pull = None;
            }
            Step::Track(number) => {
                errand.pull = Some(number);
                errand.phase = Phase::AgentWorking;
            }
            Step::Enter(phase) => errand.enter(phase, now),
            _ => unreachable!("the others need a pull request"),
        }
        Ok(())
    }

    async fn with_pull(
        &mut self,
        step: Step,
        assignment: &Assignment,
        pull: &Pull,
        errand: &mut Errand,
        memo: &mut Memo,
    ) -> Result<Next> {
        let (github, head, now) = (self.github, pull.head.clone(), Timestamp::now());
        let waits = |reason: &str, is_for_a_person| {
            Next::Waits(Some(Wait { reason: reason.to_owned(), is_for_a_person }))
        };
        match step {
            Step::Comment => {
                let opening = format!(
                    "@{} wreck-it could not land this, for the reason below. Mend that, and push to this branch.",
                    self.agent.bot_for(assignment)?.name
                );
                let why = assignment
                    .setback
                    .as_ref()
                    .map(|it| format!("{}\n\n{}", it.reason, it.detail))
                    .unwrap_or_default();
                github.ask_to_mend(pull.number, &head, &opening, &why, usize::MAX).await?;
                (memo.asked, memo.past_events) = (Some(head), memo.sessions.events.len());
                errand.enter(Phase::AgentWorking, now);
            }
            Step::MarkReady => {
                let mutation = "mutation Ready($input: MarkPullRequestReadyForReviewInput!) { \
                                markPullRequestReadyForReview(input: $input) { clientMutationId } }";
                if let Err(why) = github.mutate(mutation, json!({"pullRequestId": pull.id})).await?
                {
                    return Ok(waits(
                        &format!("mark it as ready for review; GitHub said: {why}"),
                        true,
                    ));
                }
                (memo.was_readied, errand.since, self.has_readied) = (true, now, true);
            }
            Step::Release(runs) => {
                for run in runs {
                    // One that an earlier run has released is refused, which does no harm.
                    github
                        .api
                        .write(
                            Method::POST,
                            &github.url(format!("actions/runs/{run}/rerun")),
                            &Value::Null,
                        )
                        .await?;
                }
                (memo.released, errand.since) = (Some(head), now);
                return Ok(waits("its workflows were released", false));
            }
            Step::UpdateBranch => {
                let url = github.url(format!("pulls/{}/update-branch", pull.number));
                let reply = github
                    .api
                    .write(Method::PUT, &url, &json!({"expected_head_sha": head}))
                    .await?;
                if !reply.status.is_success() {
                    return Ok(waits(
                        &format!("update its branch; GitHub said: {}", reply.message()),
                        true,
                    ));
                }
                (memo.updated, errand.since) = (Some(head), now);
                return Ok(waits("its branch is being updated", false));
            }
            Step::FailChecks(failures) => {
                let reason = format!(
                    "its CI failed: {}",
                    text::list(failures.iter().map(|it| text::headline(&it.name, 60)), 3)
                );
                let setback = Setback::new(SetbackKind::Check, reason)
                    .with_detail(github.explain(&failures).await);
                memo.judged = Some(head);
                return Ok(Next::Delivers(Delivery::Failed(setback)));
            }
            step => {
                let fetched = self
                    .agent
                    .repo
                    .fetch_pull(&assignment.remote, pull.number)
                    .await
                    .map_err(unavailable)?;
                if fetched.as_ref() != Some(&head) {
                    return Ok(waits("its branch has just moved", false));
                }
                memo.judged = Some(head.clone());
                memo.is_spent = matches!(step, Step::DeliverMerged(_));
                return Ok(Next::Delivers(match step {
                    Step::DeliverMerged(commit) => Delivery::Merged { head, commit },
                    step => Delivery::Proposed {
                        head,
                        passed_ci: step == Step::Deliver { passed_ci: true },
                    },
                }));
            }
        }
        Ok(Next::Moved)
    }

    /// The pull request of a task that is not done stays open, for a person to take over.
    async fn close(&mut self, assignment: &Assignment, facts: &Facts) -> Result<()> {
        if assignment.is_done
            || assignment.setback.as_ref().is_some_and(|it| it.kind == SetbackKind::Rejected)
        {
            self.close_pull(facts).await?;
        }
        let open = match issue_of(&assignment.errand) {
            Some(number) => {
                facts.issue.as_ref().filter(|issue| issue.state == "OPEN").map(|_| number)
            }
            None => self
                .find_issue(&marker(&assignment.errand))
                .await?
                .filter(|it| it.is_open)
                .map(|it| it.number),
        };
        match open {
            Some(number) => self.github.close_issue(number, assignment.is_done).await,
            None => Ok(()),
        }
    }

    async fn close_pull(&self, facts: &Facts) -> Result<()> {
        let Some(pull) = facts.pull.as_ref().filter(|pull| pull.pr_state == "OPEN") else {
            return Ok(());
        };
        let url = self.github.url(format!("pulls/{}", pull.number));
        self.github
            .api
            .write(Method::PATCH, &url, &json!({"state": "closed"}))
            .await?
            .json()
            .map(drop)
    }

    async fn find_issue(&mut self, marker: &str) -> Result<Option<Issue>> {
        if self.issues.is_none() {
            self.issues = Some(self.github.own_issues(self.since).await?);
        }
        Ok(self.issues.iter().flatten().find(|issue| issue.has(marker)).cloned())
    }

    async fn bot_id(&mut self, assignment: &Assignment) -> Result<String> {
        let bot = self.agent.bot_for(assignment)?;
        if !self.bot_ids.contains_key(bot.name) {
            self.bot_ids.insert(bot.name, self.github.find_bot(bot).await?);
        }
        Ok(self.bot_ids[bot.name].clone())
    }
}

fn marker(errand: &Errand) -> String {
    format!("errand {}", errand.key)
}

impl Memo {
    /// Without the fields that say nothing, since it goes into the journal at every step.
    pub(super) fn stored(&self) -> Value {
        let (mut stored, usual) = (json!(self), json!(Self::default()));
        stored
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, value| *value != usual[key]));
        stored
    }
}
