//! One call of an agent: under its time limit, with its doings written down and its spending counted.

use std::sync::Arc;
use std::time::Duration;

use wreck_it_core::{
    Activity, AgentError, Assignment, Event, Executor, Observer, Progress, Setback, SetbackKind,
    Usage, Work, text,
};
use wreck_it_host::Capture;

use super::{Attempt, Halt, Stage};
use crate::meter::Tab;

/// How much of one tool call or result goes into the transcript.
const TOOL_BYTES: usize = 4_000;

impl Attempt {
    /// Gives the agent's work, and its final message with no secret in it.
    pub(super) async fn employ(
        &self,
        agent: &str,
        assignment: &Assignment<'_>,
    ) -> Stage<(Work, String)> {
        let shop = Arc::clone(&self.shop);
        let unusable = |problem| Halt::Provider(AgentError::Unusable(problem));
        let executor = shop.team.member(agent).map_err(unusable)?;
        let profile = executor.profile().await.map_err(|refusal| unusable(refusal.into()))?;
        let limit =
            self.task.timeout_seconds.map_or(shop.config.agent_time_limit(), Duration::from_secs);
        let mut witness = Witness {
            attempt: self,
            transcript: Capture::new(self.files.transcript(), &shop.secrets),
            tab: shop.meter.open_tab(&profile),
            has_worked: false,
            estimate: None,
            retrying: None,
            is_mid_line: false,
        };
        let outcome = self
            .supervisor(limit)
            .oversee(see_through(&**executor, assignment, &mut witness))
            .await;

        witness.estimate.into_iter().for_each(|estimate| witness.charge(estimate));
        let has_worked = witness.has_worked || matches!(outcome, Ok(Some(Ok(_))));
        let usage = witness.tab.close(has_worked);
        self.emit(Event::AgentFinished { task: self.task.id.clone(), attempt: self.id, usage });
        let said = witness.transcript.finish()?;
        let failed = |reason| Setback::new(SetbackKind::Agent, reason).with_detail(&said).into();
        match outcome? {
            None => Err(match witness.retrying {
                Some(reason) => Halt::Provider(AgentError::Unavailable { reason, until: None }),
                None => failed(format!("the agent timed out after {} s", limit.as_secs())),
            }),
            Some(Ok((work, message))) => Ok((work, shop.secrets.redact(&message))),
            Some(Err(AgentError::Failed(reason))) => Err(failed(reason)),
            Some(Err(over @ AgentError::OverBudget)) => {
                Err(Setback::new(SetbackKind::Limit, over.to_string()).into())
            }
            Some(Err(trouble)) => Err(Halt::Provider(trouble)),
        }
    }
}

async fn see_through(
    executor: &dyn Executor,
    assignment: &Assignment<'_>,
    observer: &mut dyn Observer,
) -> Result<(Work, String), AgentError> {
    // Others may have spent the rest while the slot was made ready.
    if !observer.may_spend() {
        return Err(AgentError::OverBudget);
    }
    loop {
        match executor.advance(assignment, observer).await? {
            Progress::Candidate { work, message } => return Ok((work, message)),
            Progress::StillWorking { ask_again_in } => tokio::time::sleep(ask_again_in).await,
        }
    }
}

struct Witness<'a> {
    attempt: &'a Attempt,
    transcript: Capture<'a>,
    tab: Tab<'a>,
    /// Whether the model has been seen to answer.
    has_worked: bool,
    estimate: Option<Usage>,
    /// Why the agent is waiting for its service, if it is.
    retrying: Option<String>,
    is_mid_line: bool,
}

impl Witness<'_> {
    fn write(&mut self, bytes: &[u8]) {
        if let Some(&last) = bytes.last() {
            self.transcript.record(bytes);
            self.is_mid_line = last != b'\n';
        }
    }

    fn write_apart(&mut self, prefix: &str, body: &str) {
        // Redacted first, so that the cut cannot leave half of a secret.
        let body = self.redact(body);
        let start = if self.is_mid_line { "\n" } else { "" };
        self.write(
            format!("{start}{prefix}{}\n", text::excerpt(body.trim_end(), TOOL_BYTES)).as_bytes(),
        );
    }

    fn charge(&mut self, usage: Usage) {
        self.estimate = None;
        if self.tab.update(usage) {
            let Attempt { task, id, .. } = self.attempt;
            self.attempt.emit(Event::AgentSpent { task: task.id.clone(), attempt: *id, usage });
        }
    }
}

impl Observer for Witness<'_> {
    fn observe(&mut self, activity: Activity<'_>) {
        if matches!(activity, Activity::Text(_) | Activity::ToolCall { .. }) {
            (self.has_worked, self.retrying) = (true, None);
        }
        match activity {
            Activity::Text(piece) => self.write(piece.as_bytes()),
            Activity::Output(bytes) => self.write(bytes),
            Activity::ToolCall { name, input } => self.write_apart(&format!("> {name} "), input),
            Activity::ToolResult(output) => self.write_apart("", output),
            Activity::Spent(usage) => self.charge(usage),
            Activity::Estimate(usage) => self.estimate = usage,
            Activity::Retrying(reason) => {
                self.write_apart("retrying: ", reason);
                self.retrying = Some(reason.to_owned());
            }
        }
    }

    fn may_spend(&self) -> bool {
        self.attempt.shop.meter.objection().is_none()
    }

    fn dollars_left(&self) -> Option<f64> {
        self.attempt.shop.meter.dollars_left()
    }

    fn redact(&self, text: &str) -> String {
        self.attempt.shop.secrets.redact(text)
    }
}
