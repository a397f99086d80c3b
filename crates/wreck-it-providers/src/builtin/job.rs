//! The tool loop: ask the model, do what it says, and tell it what came of that.

use std::time::Duration;

use jiff::Timestamp;
use wreck_it_core::{Activity, AgentError, Observer, Request, Usage, text};

use super::BuiltIn;
use super::conversation::Conversation;
use super::dialects::{Answer, Frame, Setting, Stop, user};
use super::tools::Toolbox;
use crate::prices::{BYTES_PER_TOKEN, tokens_in};
use crate::trouble::{Kind, Trouble};

const SYSTEM: &str = include_str!("system.md");

/// The waits before each new try of a request. Trouble that outlasts them is the run's to wait out.
const BACKOFF_MILLIS: &[u64] = &[500, 2_000, 5_000, 15_000];
/// A limit that ends within this time is waited for here, which keeps the conversation.
const SHORT_LIMIT: Duration = Duration::from_secs(60);

const REPEATS_BEFORE_REMARK: u32 = 2;
const MOST_REPEATS: u32 = 5;

/// The descriptions of the tools, roughly.
const TOOLS_BYTES: usize = 2_500;
const MOST_OUTPUT_BYTES: usize = 24_000;

pub(super) struct Job<'a> {
    agent: &'a BuiltIn,
    observer: &'a mut dyn Observer,
    tools: Toolbox,
    frame: Frame,
    conversation: Conversation,
    /// The tokens in the last request, as the service counted them, and its size in bytes.
    last_request: (u64, usize),
    spent: Option<Usage>,
    has_answered: bool,
}

/// Why there is no answer.
enum NoAnswer {
    Trouble(Trouble),
    OverBudget,
}

impl<'a> Job<'a> {
    pub(super) fn new(
        agent: &'a BuiltIn,
        request: &Request,
        observer: &'a mut dyn Observer,
    ) -> wreck_it_host::Result<Self> {
        // In a small context, the instructions and each result get a share of what the task leaves.
        let room = (agent.context as usize)
            .saturating_mul(BYTES_PER_TOKEN)
            .saturating_sub(request.prompt.len() + TOOLS_BYTES);
        let tools = Toolbox::new(request, (room / 5).clamp(500, MOST_OUTPUT_BYTES))?;
        let system = observer.redact(&format!("{SYSTEM}{}", tools.instructions()));
        let service = &agent.client.service;
        let setting = Setting {
            model: &service.model,
            system: &system,
            tools: tools.offered(),
            context: agent.context,
        };
        Ok(Self {
            frame: service.dialect.frame(&setting),
            conversation: Conversation::new(observer.redact(request.prompt)),
            last_request: (0, 0),
            spent: None,
            has_answered: false,
            agent,
            observer,
            tools,
        })
    }

    pub(super) async fn run(mut self) -> Result<String, AgentError> {
        for _ in 0..self.agent.max_turns {
            let answer = self.next_answer().await.map_err(|why| match why {
                NoAnswer::Trouble(trouble) => self.agent.client.error(trouble, self.has_answered),
                NoAnswer::OverBudget => AgentError::OverBudget,
            })?;
            match answer.stop {
                Some(Stop::Refused) => {
                    return Err(AgentError::Failed("the model refused the task".to_owned()));
                }
                Some(Stop::Finished) if answer.calls.is_empty() => return Ok(answer.text),
                _ => {}
            }
            let results = self.use_tools(&answer).await;
            match self.conversation.add(answer, results) {
                MOST_REPEATS.. => return Err(AgentError::Failed("the agent kept repeating itself".to_owned())),
                REPEATS_BEFORE_REMARK.. => self.conversation.remark("You have done this before, with the same result. Try something else, or finish."),
                _ => {}
            }
        }
        Err(AgentError::Failed(format!(
            "the agent did not finish in {} turns",
            self.agent.max_turns
        )))
    }

    async fn use_tools(&mut self, answer: &Answer) -> Vec<String> {
        let mut results = Vec::new();
        for call in &answer.calls {
            let arguments =
                serde_json::from_str(&call.arguments).unwrap_or(call.arguments.as_str().into());
            self.observer.observe(Activity::ToolCall {
                name: &call.name,
                input: &crate::output::tool_input(&arguments),
            });
            let output = self.tools.call(&call.name, &call.arguments).await;
            // Redacted first, so that the cut cannot leave half of a secret.
            let output =
                text::excerpt(&self.observer.redact(&output), self.tools.output_bytes).into_owned();
            self.observer.observe(Activity::ToolResult(&output));
            results.push(output);
        }
        results
    }

    /// Asks the model for its next step, making room in its context as that is needed.
    async fn next_answer(&mut self) -> Result<Answer, NoAnswer> {
        loop {
            let body =
                self.frame.body(&self.conversation.entries(self.agent.client.service.dialect));
            let (bytes, (known_tokens, known_bytes)) = (body.len(), self.last_request);
            let tokens = known_tokens + tokens_in(bytes.saturating_sub(known_bytes));
            if tokens > self.agent.context / 5 * 4 && self.make_room(bytes, false).await? {
                continue;
            }
            match self.ask(body).await {
                Ok(answer) => {
                    self.last_request =
                        answer.usage.map_or((0, 0), |usage| (usage.input_tokens, bytes));
                    return Ok(answer);
                }
                Err(NoAnswer::Trouble(trouble))
                    if trouble.kind == Kind::Overflow && self.make_room(bytes, true).await? => {}
                Err(why) => return Err(why),
            }
        }
    }

    /// Shrinks a conversation whose request has `bytes`, and says whether there was anything to shrink.
    /// The last turn, whose results the model has yet to see, goes only if the service `insists`.
    async fn make_room(&mut self, bytes: usize, insists: bool) -> Result<bool, NoAnswer> {
        self.last_request = (0, 0);
        if self.conversation.drop_old_output(bytes / 4) {
            self.note("the context is full, so old tool output is dropped");
            return Ok(true);
        }
        let turns = match self.conversation.turns() {
            1 if insists => 1,
            0 | 1 => return Ok(false),
            turns => turns - 1,
        };
        let request = self.conversation.request_for_summary(turns, bytes / 2);
        self.note("the context is full, so the work so far is summarised");
        let service = &self.agent.client.service;
        let system = "You keep notes for a software engineer.";
        let frame = service.dialect.frame(&Setting {
            model: &service.model,
            system,
            tools: &[],
            context: self.agent.context,
        });
        let notes = self.ask(frame.body(&[user(&request)])).await?.text;
        self.conversation.summarise(turns, text::excerpt(&notes, bytes / 4).into_owned());
        Ok(true)
    }

    /// Sends a request until it is answered whole, or its trouble is more than a passing one.
    async fn ask(&mut self, body: String) -> Result<Answer, NoAnswer> {
        let mut backoff = BACKOFF_MILLIS.iter().map(|&millis| Duration::from_millis(millis));
        loop {
            if !self.observer.may_spend() {
                return Err(NoAnswer::OverBudget);
            }
            let mut answer = Answer::default();
            // The time limit may cut the request short, and it is charged for all the same.
            self.observer.observe(Activity::Estimate(self.total_with(&answer, body.len())));
            let asked = self.agent.client.ask(body.clone(), &mut answer, self.observer).await;
            self.observer.observe(Activity::Estimate(None));
            if answer.has_begun {
                self.spent = self.total_with(&answer, body.len());
                self.spent
                    .into_iter()
                    .for_each(|total| self.observer.observe(Activity::Spent(total)));
            }
            let Err(trouble) = asked else {
                self.has_answered = true;
                return Ok(answer);
            };
            let told = trouble
                .until
                .and_then(|until| until.duration_since(Timestamp::now()).try_into().ok());
            let wait = backoff.next().map(|usual| usual.max(told.unwrap_or_default()));
            let Some(wait) =
                wait.filter(|&wait| wait <= SHORT_LIMIT && self.agent.client.may_pass(&trouble))
            else {
                return Err(NoAnswer::Trouble(trouble));
            };
            self.observer.observe(Activity::Retrying(&trouble.said));
            tokio::time::sleep(wait).await;
        }
    }

    /// What has been spent once this answer is counted. One that was cut off, or came with no
    /// counts, is estimated.
    fn total_with(&self, answer: &Answer, request_bytes: usize) -> Option<Usage> {
        let said =
            answer.text.len() + answer.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        let [input_tokens, output_tokens] = [request_bytes, said].map(tokens_in);
        let usage = match answer.usage.filter(|usage| usage.tokens() > 0) {
            Some(usage) if answer.stop.is_some() => usage,
            Some(usage) => Usage {
                output_tokens: output_tokens.max(usage.output_tokens),
                approximate: true,
                ..usage
            },
            None => Usage { input_tokens, output_tokens, approximate: true, ..Usage::default() },
        };
        Usage::total(self.spent.into_iter().chain([self.agent.prices.of_call(None, usage)]))
    }

    fn note(&mut self, text: &str) {
        self.observer.observe(Activity::Output(format!("\n[{text}]\n").as_bytes()));
    }
}
