//! What each key does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use wreck_it_core::{Command, Status, TaskId};
use wreck_it_engine::words::Tone;
use wreck_it_engine::{Situation, TaskView};

use crate::app::{App, Effect, Mode, Purpose};
use crate::pane::View;
use crate::{Seat, Wish};

pub(crate) const HELP: &[(&str, &str)] = &[
    ("space", "pause or resume; after the end, run again"),
    ("↑ ↓  j k", "select a task (also PgUp, PgDn, Home, End)"),
    ("← →  tab", "output, diff, checks, task or log (also 1 to 5)"),
    ("J K", "scroll that view"),
    ("enter", "give it the whole screen, and the arrow keys"),
    ("/", "filter by id, text, label or state"),
    ("esc", "drop the filter, and follow the work again"),
    ("r", "retry a task that failed or was skipped"),
    ("s", "skip a task"),
    ("a", "answer its question, or the first one"),
    ("n", "leave a note for its next attempt"),
    ("x", "stop once the attempts in flight have finished"),
];

impl App {
    pub(crate) fn handle(&mut self, event: Event) {
        match (event, &mut self.mode) {
            (Event::Paste(pasted), Mode::Typing(_, text)) => {
                text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
                self.filter_as_typed();
            }
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => {
                self.remark = None;
                self.press(key);
            }
            _ => {}
        }
    }

    fn press(&mut self, KeyEvent { code, modifiers, .. }: KeyEvent) {
        let is_control = modifiers.contains(KeyModifiers::CONTROL);
        match (std::mem::replace(&mut self.mode, Mode::Watching), code) {
            (_, KeyCode::Char('c')) if is_control => self.quit(),
            (Mode::Typing(purpose, text), _) => self.edit(purpose, text, code, is_control),
            (Mode::Watching, KeyCode::Char('q' | 'Q')) => self.quit(),
            (Mode::ConfirmingSkip(task), KeyCode::Char('y' | 'Y')) => self.skip(task),
            (Mode::Watching, _) if !is_control => self.obey(code),
            _ => {}
        }
    }

    fn obey(&mut self, code: KeyCode) {
        let page = if self.is_zoomed { self.pane.height } else { self.window.1 } as isize;
        match code {
            KeyCode::Char(' ') => self.pause_or_go_on(),
            KeyCode::Up | KeyCode::Char('k') => self.go(-1),
            KeyCode::Down | KeyCode::Char('j') => self.go(1),
            KeyCode::PageUp => self.go(-page),
            KeyCode::PageDown => self.go(page),
            KeyCode::Home | KeyCode::Char('g') => self.go(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.go(isize::MAX),
            KeyCode::Char('K') => self.scroll(-3),
            KeyCode::Char('J') => self.scroll(3),
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('h') => {
                self.pane.show(self.pane.view.after(View::ALL.len() - 1))
            }
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('l') => {
                self.pane.show(self.pane.view.after(1))
            }
            KeyCode::Char(digit @ '1'..='5') => {
                self.pane.show(View::ALL[digit as usize - '1' as usize])
            }
            KeyCode::Enter => self.is_zoomed ^= true,
            KeyCode::Esc if self.is_zoomed => self.is_zoomed = false,
            KeyCode::Esc => {
                (self.filter, self.follows) = (String::new(), true);
                self.arrange();
            }
            KeyCode::Char('/') => {
                (self.mode, self.is_zoomed) =
                    (Mode::Typing(Purpose::Filter, self.filter.clone()), false)
            }
            KeyCode::Char('?') => self.mode = Mode::Help,
            KeyCode::Char('x') if self.is_live() => self.submit(
                Command::Stop,
                "The run ends once the attempts in flight have finished.".to_owned(),
            ),
            KeyCode::Char('a') => self.answer(),
            KeyCode::Char(letter @ ('r' | 's' | 'n')) => self.act_on_task(letter),
            _ => {}
        }
    }

    fn go(&mut self, by: isize) {
        if self.is_zoomed {
            return self.scroll(by);
        }
        self.follows = false;
        self.select(self.cursor.unwrap_or(0).saturating_add_signed(by));
    }

    fn scroll(&mut self, by: isize) {
        self.follows = false;
        self.pane.scroll(by);
    }

    fn pause_or_go_on(&mut self) {
        if self.monitor.overview().is_paused {
            self.submit(Command::Resume, String::new());
        } else if self.is_live() {
            self.submit(Command::Pause, String::new());
        } else if let Some(bar) = self.bar_to_running() {
            self.say(bar);
        } else {
            self.follows = true;
            self.effects.push(Effect::Wish(Wish::RunAgain));
        }
    }

    fn act_on_task(&mut self, letter: char) {
        let Some((task, situation)) =
            self.view().map(|view| (view.task.id.clone(), view.situation.clone()))
        else {
            return;
        };
        match (letter, situation) {
            ('r', Situation::Failed(_) | Situation::PutAside | Situation::Resting(_)) => {
                let done = format!("{task} has fresh attempts.");
                self.submit(Command::Retry { tasks: vec![task] }, done);
            }
            ('r', _) => self.say("Only a task that failed or was skipped can be retried here."),
            (_, Situation::Done(_)) => self.say("This task is done."),
            // While the selection follows the work, it may have moved under the person's finger.
            ('s', situation) if self.follows || matches!(situation, Situation::Running(_)) => {
                self.mode = Mode::ConfirmingSkip(task)
            }
            ('s', _) if self.cursor.is_some_and(|row| self.rows[row].progress.running > 0) => {
                self.mode = Mode::ConfirmingSkip(task)
            }
            ('s', _) => self.skip(task),
            _ if self.view().is_some_and(|view| view.is_epic) => {
                self.say("An epic has no agent. Leave the note on one of its tasks.")
            }
            _ => self.mode = Mode::Typing(Purpose::Note(task), String::new()),
        }
    }

    fn answer(&mut self) {
        let asks = |view: &TaskView| matches!(view.situation, Situation::Asks(_));
        let Some(asking) =
            self.view().filter(asks).or_else(|| self.monitor.overview().tasks().find(asks))
        else {
            return self.say("No task is waiting for an answer. `n` leaves a note.");
        };
        let task = asking.task.id.clone();
        (self.selected, self.mode) =
            (Some(task.clone()), Mode::Typing(Purpose::Answer(task), String::new()));
        self.filter.clear();
        self.pane.show(View::Task);
        self.arrange();
    }

    fn skip(&mut self, task: TaskId) {
        let done = format!("{task} is skipped. `r` brings it back.");
        self.follows = false;
        self.submit(Command::SetStatus { tasks: vec![task], status: Status::Skipped }, done);
    }

    fn edit(&mut self, purpose: Purpose, mut text: String, code: KeyCode, is_control: bool) {
        match (code, is_control) {
            (KeyCode::Enter, _) => return self.send(purpose, text),
            (KeyCode::Esc, _) | (KeyCode::Char('u'), true) => text.clear(),
            (KeyCode::Char('w'), true) => {
                text.truncate(text.trim_end().rfind(' ').map_or(0, |space| space + 1))
            }
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(text.pop()),
            (KeyCode::Char(letter), false) => text.push(letter),
            _ => {}
        }
        self.mode = Mode::Typing(purpose, text);
        self.filter_as_typed();
        if code == KeyCode::Esc {
            self.mode = Mode::Watching;
        }
    }

    fn filter_as_typed(&mut self) {
        if let Mode::Typing(Purpose::Filter, text) = &self.mode {
            self.filter = text.trim().to_owned();
            self.arrange();
        }
    }

    fn send(&mut self, purpose: Purpose, text: String) {
        let hint = if self.is_live() || self.seat == Seat::Guest { "" } else { " Space runs it." };
        match purpose {
            _ if text.trim().is_empty() => {}
            Purpose::Filter => {}
            Purpose::Answer(task) => self.submit(
                Command::Answer { task: task.clone(), text },
                format!("{task} can go on.{hint}"),
            ),
            Purpose::Note(task) => self.submit(
                Command::Note { task: task.clone(), text },
                format!("Any new attempt at {task} gets your note. An agent at work does not."),
            ),
        }
    }

    fn quit(&mut self) {
        self.say("Leaving…");
        self.effects.push(Effect::Wish(Wish::Quit));
    }

    fn submit(&mut self, command: Command, done: String) {
        self.effects.push(Effect::Submit(command, done));
    }

    fn say(&mut self, text: &str) {
        self.remark = Some((Tone::Plain, text.to_owned()));
    }
}
