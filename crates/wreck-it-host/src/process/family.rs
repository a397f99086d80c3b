//! Finds and ends every process that came of the programs on one roster.
//!
//! A process group is not enough, since agents start servers in sessions of their own, and after
//! `kill -9` nobody remembers the group. A process is a member if any of these holds:
//!
//! - it has inherited the roster's marker variable;
//! - it is in the session of a program on the roster;
//! - its parent is a member.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};
use wreck_it_core::Digest;

use crate::{IoContext, Result, files};

/// How long processes get between TERM and KILL, and how long KILL gets.
const GRACE: Duration = Duration::from_secs(2);
const GIVE_UP: Duration = Duration::from_secs(10);

/// The name is what is unique, so that a run inside an agent adds its markers to the outer run's.
pub(super) fn marker(roster: &Path) -> String {
    format!("WRECK_IT_FAMILY_{}", Digest::of(roster.as_os_str().as_bytes()))
}

pub(super) fn enrol(roster: &Path, pid: u32) -> io::Result<()> {
    let line = format!("{} {pid} {}\n", std::process::id(), unix_time());
    std::fs::File::options().create(true).append(true).open(roster)?.write_all(line.as_bytes())
}

/// Asks the roster's processes to end, kills those that do not, and waits until all are gone.
pub async fn end_all(roster: &Path) -> Result<()> {
    let leaders = Leader::read_all(roster);
    if leaders.first().is_some_and(Leader::left_nothing) {
        return files::remove(roster);
    }
    let mut family = Family {
        system: process_table(roster)?,
        marker: marker(roster),
        leaders,
        known: HashSet::new(),
    };
    let mut asked = HashSet::new();
    let started = Instant::now();
    while started.elapsed() < GIVE_UP {
        let members = crate::blocking(|| family.scan());
        if members.is_empty() {
            break;
        }
        for process in members.iter().filter_map(|&pid| family.system.process(pid)) {
            if started.elapsed() >= GRACE {
                process.kill();
            } else if asked.insert(process.pid()) {
                process.kill_with(Signal::Term);
                process.kill_with(Signal::Continue);
            }
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    files::remove(roster)
}

/// Whether some git command is at work in `dir`, and so may own the lock files there.
pub(crate) fn git_is_running_in(dir: &Path) -> Result<bool> {
    let mut system = process_table(dir)?;
    refresh(&mut system, ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always));
    let is_there = |process: &Process| process.cwd().is_some_and(|cwd| cwd.starts_with(dir));
    Ok(system.processes_by_exact_name("git".as_ref()).any(is_there))
}

fn process_table(about: &Path) -> Result<System> {
    System::new()
        .map_err(|error| io::Error::other(error.to_string()))
        .doing("list the processes of", about)
}

fn refresh(system: &mut System, details: ProcessRefreshKind) {
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
}

/// A line of the roster.
struct Leader {
    started_by: u64,
    pid: Pid,
    start_time: u64,
}

struct Family {
    system: System,
    marker: String,
    leaders: Vec<Leader>,
    /// Members found so far, with their start times. They stay members when their parent dies.
    known: HashSet<(Pid, u64)>,
}

impl Leader {
    fn read_all(roster: &Path) -> Vec<Self> {
        let leader = |line: &str| {
            let mut numbers = line.split(' ').map(|number| number.parse::<u64>().ok());
            let (started_by, pid) = (numbers.next()??, usize::try_from(numbers.next()??).ok()?);
            Some(Self { started_by, pid: pid.into(), start_time: numbers.next()?? })
        };
        std::fs::read_to_string(roster).unwrap_or_default().lines().filter_map(leader).collect()
    }

    /// Whether every process that has started since this one, a moment ago, is gone. Linux hands
    /// out ids in order and says which came last, so a quick program needs no search of them all.
    fn left_nothing(&self) -> bool {
        let newest = || {
            std::fs::read_to_string("/proc/loadavg")
                .ok()?
                .split_whitespace()
                .last()?
                .parse::<u32>()
                .ok()
        };
        let is_gone = |id: u32| {
            let pid = rustix::process::Pid::from_raw(id.cast_signed());
            pid.is_some_and(|pid| {
                rustix::process::test_kill_process(pid) == Err(rustix::io::Errno::SRCH)
            })
        };
        let first = self.pid.as_u32();
        let is_recent = self.started_by == u64::from(std::process::id())
            && unix_time().abs_diff(self.start_time) <= 1;
        is_recent
            && newest().is_some_and(|last| {
                (first..first + 256).contains(&last)
                    && (first..=last).all(is_gone)
                    && newest() == Some(last)
            })
    }
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Family {
    /// The sessions that are certainly ours. Process ids are reused, so a dead run's session counts
    /// only while its leader is still the same process.
    fn sessions(&self) -> HashSet<Pid> {
        let is_ours = |leader: &&Leader| match self.system.process(leader.pid) {
            Some(process) => process.start_time().abs_diff(leader.start_time) <= 2,
            None => leader.started_by == u64::from(std::process::id()),
        };
        self.leaders.iter().filter(is_ours).map(|leader| leader.pid).collect()
    }

    fn scan(&mut self) -> Vec<Pid> {
        refresh(&mut self.system, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
        let sessions = self.sessions();
        let belongs = |process: &Process| {
            self.known.contains(&(process.pid(), process.start_time()))
                || process.session_id().is_some_and(|session| sessions.contains(&session))
                || process
                    .environ()
                    .iter()
                    .any(|pair| pair.as_bytes().starts_with(self.marker.as_bytes()))
        };
        let living = self.system.processes().values().filter(|process| {
            process.status() != ProcessStatus::Zombie
                && process.pid().as_u32() != std::process::id()
        });
        let (mut members, mut others): (Vec<_>, Vec<_>) =
            living.partition(|process| belongs(process));
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid()) {
            members.extend(others.extract_if(.., |other| other.parent() == Some(parent)));
            next += 1;
        }
        self.known.extend(members.iter().map(|member| (member.pid(), member.start_time())));
        members.iter().map(|member| member.pid()).collect()
    }
}
