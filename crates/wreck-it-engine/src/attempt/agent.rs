//! One call of an agent: under its time limit, with its doings written down and its spending counted.

use std::sync::Arc;

use wreck_it_core::{
    Access, Activity, AgentError, Event, Launch, Observer, Problem, Request, Role, Setback,
    SetbackKind, Usage, text,
};
use wreck_it_host::{Capture, files};

use super::{Attempt, Brief, Halt, Stage};
use crate::meter::Tab;
use crate::prompt::{self, Given};
use crate::{named, reply};

/// How much of one tool call or result goes into the transcript.
const TOOL_BYTES: usize = 4_000;
/// How much of one tool call, and of all in one call of an agent, is kept for provenance.
const CALL_BYTES: usize = 500;
const ALL_CALLS_BYTES: usize = 1 << 20;
/// How often an agent is asked before its replies are given up on.
const ASKS: u32 = 3;

/// Who is called, as what, and in which attempt's slot.
pub(super) struct Call<'a> {
    pub(super) agent: &'a str,
    pub(super) role: Role,
    pub(super) access: Access,
    pub(super) brief: &'a Brief,
    pub(super) given: &'a Given,
}

impl Attempt {
    /// Asks until `read` accepts the reply, telling the agent each time what was wrong with it.
    pub(super) async fn ask<T>(
        &mut self,
        call: &Call<'_>,
        prompt: &str,
        read: impl Fn(&str) -> Result<T, Problem>,
    ) -> Stage<T> {
        let (mut asked, mut last) = (prompt.to_owned(), None);
        for _ in 0..ASKS {
            let outcome = self.employ(call, &asked).await;
            if call.access == Access::ReadOnly {
                self.restore_slot(&call.brief.base).await?;
            }
            let message = match outcome {
                Err(Halt::Setback(crash)) if crash.kind == SetbackKind::Agent => {
                    last = Some(Setback {
                        reason: format!("the {} failed: {}", call.role, crash.reason),
                        ..crash
                    });
                    continue;
                }
                other => reply::own_words(&other?, &asked),
            };
            if call.role == self.task.role && call.role != Role::Planner {
                self.hear(&message, &asked)?;
            }
            let why = match read(&message) {
                Ok(value) => return Ok(value),
                Err(why) => why,
            };
            let reason = format!(
                "the {} gave no usable reply: {}",
                call.role,
                text::headline(&why.message, 200)
            );
            last = Some(
                Setback::new(SetbackKind::Agent, reason)
                    .with_detail(text::excerpt(&message, 2_000)),
            );
            asked = prompt::again(prompt, &message, &why);
        }
        Err(last.expect("it was asked at least once").into())
    }

    /// Notes the call where `show` and the log will find it, and gives the agent the slot.
    fn announce(&mut self, call: &Call<'_>, prompt: &str) -> Stage<Launch> {
        let Call { agent, role, brief, given, .. } = *call;
        let is_first = !std::mem::replace(&mut self.has_called, true);
        if !is_first || role != brief.cast.role {
            self.emit(Event::AgentStarted {
                task: self.task.id.clone(),
                attempt: self.id,
                role,
                agent: named(agent),
            });
            let heading = format!("\n======== {role} ========\n");
            [self.files.prompt(), self.files.transcript()]
                .iter()
                .try_for_each(|file| files::append(file, &heading))?;
        }
        files::append(&self.files.prompt(), self.shop.secrets.redact(prompt))?;
        self.lend_inputs(given)?;
        let mut launch = self.slot.hand_over(&self.files.reference, &brief.base)?;
        let variables = [
            ("TASK_ID", self.task.id.to_string()),
            ("ATTEMPT", self.number.to_string()),
            ("ROLE", role.to_string()),
        ];
        launch.env.extend(
            variables.map(|(name, value)| (format!("WRECK_IT_{name}").into(), Some(value.into()))),
        );
        Ok(launch)
    }

    /// Gives the agent's final message with no secret in it.
    pub(super) async fn employ(&mut self, call: &Call<'_>, prompt: &str) -> Stage<String> {
        let shop = Arc::clone(&self.shop);
        let trouble = |error| Halt::Provider(call.agent.to_owned(), error);
        let unusable = |problem| trouble(AgentError::Unusable(problem));
        let agent = shop.team.member(call.agent).map_err(unusable)?;
        let profile = agent.profile().await.map_err(|refusal| unusable(refusal.into()))?;
        let launch = self.announce(call, prompt)?;
        let request = Request { prompt, launch: &launch, access: call.access };

        let limit = shop.config.time_limit_of(&self.task);
        let mut witness = Witness {
            attempt: self,
            transcript: Capture::new(self.files.transcript(), &shop.secrets),
            tab: shop.meter.open_tab(&profile),
            has_worked: false,
            estimate: None,
            retrying: None,
            is_mid_line: false,
            model: None,
            tool_calls: String::new(),
        };
        let working = async {
            // Others may have spent the rest while the slot was made ready.
            if witness.may_spend() {
                agent.work(&request, &mut witness).await
            } else {
                Err(AgentError::OverBudget)
            }
        };
        let outcome = self.supervisor(limit).oversee(working).await;

        witness.estimate.into_iter().for_each(|estimate| witness.charge(estimate));
        let has_worked = witness.has_worked || matches!(outcome, Ok(Some(Ok(_))));
        let Witness { tab, transcript, retrying, model, tool_calls, .. } = witness;
        let (usage, said) = (tab.close(has_worked), transcript.finish());
        self.spent = Usage::total(self.spent.into_iter().chain(usage));
        self.emit(Event::AgentFinished {
            task: self.task.id.clone(),
            attempt: self.id,
            usage: self.spent,
            call: Some(wreck_it_core::Call { role: call.role, agent: named(call.agent), model }),
        });
        if !tool_calls.is_empty() {
            files::append(&self.files.tool_calls(), tool_calls)?;
        }
        // A shared record may be public, so no piece of a transcript goes into it.
        let said = if shop.state.is_shared() { String::new() } else { said? };
        let failed = |reason| Setback::new(SetbackKind::Agent, reason).with_detail(&said).into();
        match outcome? {
            None => Err(match retrying {
                Some(reason) => trouble(AgentError::Unavailable { reason, until: None }),
                None => failed(format!("the agent timed out after {} s", limit.as_secs())),
            }),
            Some(Ok(message)) => Ok(shop.secrets.redact(&message)),
            Some(Err(AgentError::Failed(reason))) => Err(failed(shop.secrets.redact(&reason))),
            Some(Err(over @ AgentError::OverBudget)) => {
                Err(Setback::new(SetbackKind::Limit, over.to_string()).into())
            }
            Some(Err(error)) => Err(trouble(error)),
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
    model: Option<String>,
    /// A line of JSON for each.
    tool_calls: String,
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

    fn note_tool_call(&mut self, name: &str, input: &str) {
        self.write_apart(&format!("> {name} "), input);
        if self.tool_calls.len() < ALL_CALLS_BYTES {
            let call = self.redact(&format!("{name} {input}"));
            self.tool_calls +=
                &format!("{}\n", serde_json::json!(text::excerpt(call.trim_end(), CALL_BYTES)));
        }
    }

    fn charge(&mut self, usage: Usage) {
        self.estimate = None;
        if self.tab.update(usage) {
            let Attempt { task, id, spent, .. } = self.attempt;
            let usage = Usage::total(spent.iter().copied().chain([usage])).unwrap_or(usage);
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
            Activity::Model(name) => self.model = Some(text::headline(&self.redact(name), 100)),
            Activity::ToolCall { name, input } => self.note_tool_call(name, input),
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
