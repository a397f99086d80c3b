//! The tool loop: ask the model, do what it says, and tell it what came of that.

use std::time::Duration;

use jiff::Timestamp;
use wreck_it_core::{Activity, AgentError, Observer, Request, Usage, text};

use super::BuiltIn;
use super::conversation::Conversation;
use super::dialects::{Answer, Frame, Setting, Stop, user};
use super::tools::Toolbox;
use crate::trouble::{Kind, Trouble};

const SYSTEM: &str = include_str!("system.md");

/// The waits before each new try of a request. Trouble that outlasts them is the run's to wait out.
const BACKOFF_MILLIS: &[u64] = &[500, 2_000, 5_000, 15_000];
/// A limit that ends within this time is waited for here, which keeps the conversation.
const SHORT_LIMIT: Duration = Duration::from_secs(60);

const REPEATS_BEFORE_REMARK: u32 = 2;
const MOST_REPEATS: u32 = 5;

/// For estimates. Code has more tokens to the byte than prose does.
const BYTES_PER_TOKEN: usize = 3;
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
        // One result may fill about a quarter of a small context.
        let output_bytes =
            MOST_OUTPUT_BYTES.min(agent.context as usize * BYTES_PER_TOKEN / 4).max(500);
        let tools = Toolbox::new(request, output_bytes)?;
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
            self.observer.observe(Activity::ToolCall { name: &call.name, input: &call.arguments });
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
            let tokens =
                known_tokens + (bytes.saturating_sub(known_bytes) / BYTES_PER_TOKEN) as u64;
            if tokens > self.agent.context / 5 * 4 && self.make_room(bytes).await? {
                continue;
            }
            match self.ask(body).await {
                Ok(answer) => {
                    self.last_request =
                        answer.usage.map_or((0, 0), |usage| (usage.input_tokens, bytes));
                    return Ok(answer);
                }
                Err(NoAnswer::Trouble(trouble))
                    if trouble.kind == Kind::Overflow && self.make_room(bytes).await? => {}
                Err(why) => return Err(why),
            }
        }
    }

    /// Shrinks a conversation whose request has `bytes`, and says whether there was anything to shrink.
    async fn make_room(&mut self, bytes: usize) -> Result<bool, NoAnswer> {
        self.last_request = (0, 0);
        if self.conversation.drop_old_output(bytes / 4) {
            self.note("the context is full, so old tool output is dropped");
            return Ok(true);
        }
        let Some(request) = self.conversation.request_for_summary(bytes / 2) else {
            return Ok(false);
        };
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
        self.conversation.start_over(text::excerpt(&notes, bytes / 4).into_owned());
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
            let asked = self.agent.client.ask(body.clone(), &mut answer, self.observer).await;
            self.pay(&answer, body.len());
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
            self.note(&format!("retrying: {}", trouble.said));
            tokio::time::sleep(wait).await;
        }
    }

    /// An answer that was cut off, or came with no counts, is charged for all the same.
    fn pay(&mut self, answer: &Answer, request_bytes: usize) {
        if !answer.has_begun {
            return;
        }
        let said =
            answer.text.len() + answer.calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        let [input_tokens, output_tokens] =
            [request_bytes, said].map(|bytes| (bytes / BYTES_PER_TOKEN) as u64);
        let usage = match answer.usage.filter(|usage| usage.tokens() > 0) {
            Some(usage) if answer.stop.is_some() => usage,
            Some(usage) => Usage {
                output_tokens: output_tokens.max(usage.output_tokens),
                approximate: true,
                ..usage
            },
            None => Usage { input_tokens, output_tokens, approximate: true, ..Usage::default() },
        };
        self.spent =
            Usage::total(self.spent.into_iter().chain([self.agent.prices.of_call(None, usage)]));
        self.spent.into_iter().for_each(|total| self.observer.observe(Activity::Spent(total)));
    }

    fn note(&mut self, text: &str) {
        self.observer.observe(Activity::Output(format!("\n[{text}]\n").as_bytes()));
    }
}
