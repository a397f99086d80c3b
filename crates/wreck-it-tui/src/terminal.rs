//! Takes the terminal over, and gives it back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, execute};
use ratatui::{Frame, Terminal};

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(crate) struct Canvas(Option<Terminal<CrosstermBackend<BufWriter<Stdout>>>>);

impl Canvas {
    pub(crate) fn take() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let report = std::panic::take_hook();
            // Before the message is printed, or it would vanish with the screen.
            std::panic::set_hook(Box::new(move |panic| {
                give_back();
                report(panic);
            }));
        });
        let mut canvas = Self(None);
        IS_TAKEN.store(true, SeqCst);
        enable_raw_mode()?;
        // Pasted text would otherwise be taken for keys.
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        canvas.0 = Some(Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
            64 << 10,
            io::stdout(),
        )))?);
        Ok(canvas)
    }

    pub(crate) fn draw(&mut self, render: impl FnOnce(&mut Frame)) -> io::Result<()> {
        let _alone = io::stdout().lock();
        self.0
            .as_mut()
            .filter(|_| is_taken())
            .map_or(Ok(()), |terminal| terminal.draw(render).map(drop))
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        give_back();
        // Its own drop writes to stderr, and so panics, if the terminal has gone.
        std::mem::forget(self.0.take());
    }
}

pub(crate) fn is_taken() -> bool {
    IS_TAKEN.load(SeqCst)
}

/// Any thread may call this, any number of times.
pub(crate) fn give_back() {
    let mut out = io::stdout().lock();
    if IS_TAKEN.swap(false, SeqCst) {
        let _ = execute!(out, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}
