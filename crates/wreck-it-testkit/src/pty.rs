//! A command on a terminal of its own, whose screen a test can read.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{LocalModes, Winsize, tcgetattr, tcsetwinsize};

use crate::process::{exit_code, send, wait_with};

pub struct Pty {
    child: Child,
    master: File,
    /// Held open, so that its settings can be read once the command has gone.
    terminal: File,
    seen: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl Pty {
    /// `command` has to make the terminal its own, as `setsid --ctty` does.
    pub(crate) fn start(mut command: Command) -> Self {
        let master = File::from(
            openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap(),
        );
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let name = ptsname(&master, Vec::new()).unwrap();
        let terminal = File::from(
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
                .unwrap(),
        );
        tcsetwinsize(&master, size(80, 24)).unwrap();
        let end = || terminal.try_clone().unwrap();
        let child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let seen = Arc::new(Mutex::new((vt100::Parser::new(cells(24), cells(80), 0), Vec::new())));
        let (mut output, shared) = (master.try_clone().unwrap(), Arc::clone(&seen));
        std::thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let (parser, bytes) = &mut *shared.lock().unwrap();
                parser.process(&buffer[..length]);
                bytes.extend(&buffer[..length]);
            }
        });
        Self { child, master, terminal, seen }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn press(&self, keys: &str) -> &Self {
        (&self.master).write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) -> &Self {
        self.seen.lock().unwrap().0.screen_mut().set_size(cells(rows), cells(columns));
        tcsetwinsize(&self.master, size(columns, rows)).unwrap();
        self
    }

    pub fn signal(&self, number: i32) {
        send(self.pid(), number);
    }

    pub fn screen(&self) -> String {
        let screen = self.seen.lock().unwrap().0.screen().clone();
        screen.rows(0, screen.size().1.get()).map(|row| row.trim_end().to_owned() + "\n").collect()
    }

    /// All that the command has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().1).into_owned()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.shows_that(text, |screen| screen.contains(text))
    }

    #[track_caller]
    pub fn shows_that(&self, what: &str, holds: impl Fn(&str) -> bool) -> &Self {
        wait_with(
            || holds(&self.screen()),
            || format!("the screen shows\n{what}\nIt shows\n{}", self.screen()),
        );
        self
    }

    /// Waits for the command to end, and checks that it left the terminal as it found it.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &Self {
        assert_eq!(exit_code(&mut self.child), code, "{}", self.screen());
        let is_restored = || {
            let screen = self.seen.lock().unwrap().0.screen().clone();
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        };
        // Once this has been read, so has all that came before it.
        (&self.terminal).write_all(b"\0").unwrap();
        wait_with(|| self.output().contains('\0'), || "all output is read".to_owned());
        assert!(is_restored(), "{}", self.screen());
        let modes = tcgetattr(&self.terminal).unwrap().local_modes;
        assert!(modes.contains(LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG));
        self
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        crate::process::end(&mut self.child);
    }
}

fn size(ws_col: u16, ws_row: u16) -> Winsize {
    Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }
}

fn cells(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}
