//! One run of an agent's program, in the shape that every adapter maps its events onto.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::watch;
use tokio::time::Instant;
use wreck_it_core::{Activity, AgentError, Observer, Usage, text};

use super::guess::Guess;
use crate::output::{Tail, plain, tool_input};
use crate::prices::Prices;
use crate::trouble::{Kind, Trouble};

/// How long a program may go on retrying by itself. Some would sleep for hours without a word,
/// while the run could use a fallback. Once there is work in its context, that is worth a wait.
/// A retry that succeeds may be silent too, so the first grows each time that it runs out.
const PATIENCE_AT_FIRST: Duration = Duration::from_secs(20);
const PATIENCE_AT_WORK: Duration = Duration::from_mins(5);
/// One refusal of its credentials may only be a login that it is about to refresh.
const MOST_REFUSALS: u32 = 3;

pub(super) struct Session<'a> {
    pub(super) prices: &'a Prices,
    observer: &'a mut dyn Observer,
    input: Option<UnboundedSender<Vec<u8>>>,
    /// When the program is to be ended, if it has not exited by then.
    deadline: watch::Sender<Option<Instant>>,
    /// What the model has said since its last tool call.
    message: Tail,
    log: Tail,
    has_answered: bool,
    /// Whether a tool has been called, so that the model is going to be asked again.
    is_mid_work: bool,
    is_over_budget: bool,
    /// What the program is retrying after.
    retrying: Option<Trouble>,
    refusals: u32,
    ending: Option<Result<(), Trouble>>,
    patience_at_first: Duration,
    /// `None` once the program has given a figure of its own.
    guess: Option<Guess>,
}

impl<'a> Session<'a> {
    /// Also gives the program's input, and a future that resolves when it is to be ended.
    pub(super) fn open(
        observer: &'a mut dyn Observer,
        prices: &'a Prices,
        prompt_bytes: usize,
        times_given_up_on: u32,
    ) -> (Self, UnboundedReceiver<Vec<u8>>, impl Future<Output = ()> + use<>) {
        let ((input, pieces), (deadline, watching)) =
            (mpsc::unbounded_channel(), watch::channel(None));
        let session = Self {
            prices,
            observer,
            input: Some(input),
            deadline,
            message: Tail::default(),
            log: Tail::default(),
            has_answered: false,
            is_mid_work: false,
            is_over_budget: false,
            retrying: None,
            refusals: 0,
            ending: None,
            patience_at_first: (PATIENCE_AT_FIRST * 4_u32.pow(times_given_up_on.min(2)))
                .min(PATIENCE_AT_WORK),
            guess: Some(Guess::new(prompt_bytes)),
        };
        (session, pieces, passing_of(watching))
    }

    pub(super) fn dollars_left(&self) -> Option<f64> {
        self.observer.dollars_left()
    }

    pub(super) fn send(&mut self, text: &str) {
        // A program that has exited is found out by its exit.
        let _ = self.input.as_ref().map(|input| input.send(text.into()));
    }

    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    /// A line that is no event.
    pub(super) fn log(&mut self, line: &[u8]) {
        if !line.trim_ascii().is_empty() {
            self.log.push(line);
            self.observer.observe(Activity::Output(line));
        }
    }

    pub(super) fn model(&mut self, name: &str) {
        if !name.is_empty() {
            self.observer.observe(Activity::Model(name));
        }
    }

    /// The service is answering.
    pub(super) fn progress(&mut self) {
        (self.has_answered, self.refusals) = (true, 0);
        if self.retrying.take().is_some() && !self.is_over_budget {
            self.deadline.send_replace(None);
        }
    }

    /// A piece of what the model says.
    pub(super) fn text(&mut self, piece: &Value) {
        self.progress();
        self.is_mid_work = false;
        self.message.push(plain(piece).as_bytes());
        self.observer.observe(Activity::Text(&plain(piece)));
    }

    /// A whole message, which takes the last one's place as the final one.
    pub(super) fn message(&mut self, whole: &Value) {
        if !plain(whole).trim().is_empty() {
            self.message = Tail::default();
            self.text(whole);
            self.observer.observe(Activity::Text("\n"));
        }
    }

    pub(super) fn tool_call(&mut self, name: &Value, input: &Value) {
        self.progress();
        (self.message, self.is_mid_work) = (Tail::default(), true);
        let input = tool_input(input);
        self.observer.observe(Activity::ToolCall { name: &plain(name), input: &input });
        if let Some(guess) = &mut self.guess {
            let so_far = self.prices.of_total(None, guess.add_call(input.len()));
            self.observer.observe(Activity::Estimate(Some(so_far)));
        }
    }

    pub(super) fn tool_result(&mut self, output: &Value) {
        let output = plain(output);
        self.observer.observe(Activity::ToolResult(&output));
        self.guess.iter_mut().for_each(|guess| guess.add_result(output.len()));
        self.keep_to_budget();
    }

    /// All that has been spent so far. A report of all zeros says nothing.
    pub(super) fn spent(&mut self, total: Option<Usage>) {
        if let Some(total) = total.filter(|it| it.tokens() > 0 || it.cost_usd > Some(0.0)) {
            self.guess = None;
            self.observer.observe(Activity::Spent(total));
            self.keep_to_budget();
        }
    }

    /// An agent that is giving its last words is left to finish, since they are paid for.
    fn keep_to_budget(&mut self) {
        if self.is_mid_work && self.ending.is_none() && !self.observer.may_spend() {
            self.run_out_of_budget();
        }
    }

    pub(super) fn run_out_of_budget(&mut self) {
        self.is_over_budget = true;
        self.hang_up();
    }

    /// A request has failed, and the program is going to try it again.
    pub(super) fn retrying(&mut self, trouble: Trouble) {
        self.observer.observe(Activity::Retrying(&trouble.said));
        self.refusals += u32::from(trouble.kind == Kind::Credentials);
        if self.refusals >= MOST_REFUSALS {
            self.hang_up();
        } else if self.retrying.is_none() && !self.is_over_budget {
            let patience =
                if self.has_answered { PATIENCE_AT_WORK } else { self.patience_at_first };
            self.deadline.send_replace(Some(Instant::now() + patience));
        }
        self.retrying = Some(trouble);
    }

    /// How the program says that it went. A later word replaces an earlier one.
    pub(super) fn end(&mut self, ending: Result<(), Trouble>) {
        self.ending = Some(ending);
    }

    /// It went well, and this, which has been shown already, is the final message.
    pub(super) fn conclude(&mut self, message: &Value) {
        self.message = Tail::default();
        self.message.push(plain(message).as_bytes());
        self.end(Ok(()));
    }

    /// Nothing more is wanted of the program.
    pub(super) fn hang_up(&mut self) {
        self.deadline.send_replace(Some(Instant::now()));
    }

    pub(super) fn has_answered(&self) -> bool {
        self.has_answered
    }

    /// `status` is `None` if the program did not exit by itself.
    pub(super) fn close(
        self,
        title: &str,
        sign_in: &str,
        status: Option<ExitStatus>,
    ) -> Result<String, AgentError> {
        let trouble = match (self.ending, self.retrying) {
            (Some(Ok(())), _) => return Ok(self.message.text()),
            _ if self.is_over_budget => return Err(AgentError::OverBudget),
            (Some(Err(trouble)), _) | (None, Some(trouble)) => trouble,
            (None, None) => {
                let log = self.log.text();
                let is_error = |line: &&str| line.to_lowercase().starts_with("error");
                let why = log.lines().find(is_error).or(log.lines().last()).unwrap_or("no message");
                let how = status.map(|status| format!(" ({status})")).unwrap_or_default();
                let said = format!("it ended with no result{how}: {}", text::headline(why, 250));
                Trouble::new(Kind::Unclear, said)
            }
        };
        Err(trouble.into_error(title, sign_in, self.has_answered))
    }
}

async fn passing_of(mut deadline: watch::Receiver<Option<Instant>>) {
    loop {
        let at = *deadline.borrow_and_update();
        tokio::select! {
            () = tokio::time::sleep_until(at.unwrap_or_else(Instant::now)), if at.is_some() => return,
            Ok(()) = deadline.changed() => {}
            else => std::future::pending().await,
        }
    }
}
