//! A git repository with a HOME, PATH and environment of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Finished, McpClient, Pty, Running, wait_until};

/// All that is on PATH, so that no agent or tool on the machine can be picked up.
const TOOLS: &[&str] = &[
    "basename", "cat", "chmod", "cp", "dirname", "env", "git", "grep", "head", "ln", "ls", "mkdir",
    "mkfifo", "mv", "nohup", "rm", "rmdir", "sed", "setsid", "sh", "sleep", "touch", "tr", "uname",
    "wc", "yes",
];

/// Scripts find the repository in `$REPO`, and a folder outside it, for leaving signs, in `$OUT`.
pub struct Sandbox {
    /// Its name has a space in it, as does HOME's.
    pub repo: PathBuf,
    pub out: PathBuf,
    pub home: PathBuf,
    bin: PathBuf,
    env: BTreeMap<String, OsString>,
    commands: AtomicUsize,
    _dir: TempDir,
}

impl Sandbox {
    /// A repository on `main` with one commit, and `wreck_it` on PATH.
    pub fn new(wreck_it: impl AsRef<Path>) -> Self {
        let sandbox = Self::without_repository(wreck_it);
        sandbox.sh("git init -q -b main");
        sandbox.commit(&[("README.md", "# Sample\n")]);
        sandbox
    }

    pub fn without_repository(wreck_it: impl AsRef<Path>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let [repo, out, home, bin] =
            ["my repo", "out", "my home", "bin"].map(|name| root.join(name));
        [&repo, &out, &home, &bin].iter().for_each(|dir| fs::create_dir(dir).unwrap());
        fs::write(home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n")
            .unwrap();
        symlink(wreck_it, bin.join("wreck-it")).unwrap();
        let paths = [
            ("HOME", &home),
            ("PATH", &bin),
            ("REPO", &repo),
            ("OUT", &out),
            ("TMPDIR", &out),
            ("GIT_CEILING_DIRECTORIES", &root),
        ];
        let mut env: BTreeMap<_, _> =
            paths.iter().map(|(name, path)| ((*name).to_owned(), path.into())).collect();
        env.extend([
            ("GIT_CONFIG_NOSYSTEM".to_owned(), "1".into()),
            ("TZ".to_owned(), "UTC".into()),
            // Nothing can listen there, so an Ollama on this machine is never found.
            ("OLLAMA_HOST".to_owned(), "127.0.0.1:0".into()),
        ]);
        let sandbox = Self { repo, out, home, bin, env, commands: AtomicUsize::new(0), _dir: dir };
        sandbox.link_tools(TOOLS);
        sandbox
    }

    pub fn link_tools(&self, names: &[&str]) {
        names.iter().for_each(|name| self.link_tool(&which::which(name).expect(name)));
    }

    /// Puts a real program on PATH.
    pub fn link_tool(&self, program: &Path) {
        symlink(program, self.bin.join(program.file_name().unwrap())).unwrap();
    }

    /// Puts a shell script on PATH, in place of any program of that name.
    pub fn script_tool(&self, name: &str, script: &str) {
        let _ = fs::remove_file(self.bin.join(name));
        self.write(self.bin.join(name), &format!("#!/bin/sh\n{script}\n"));
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.to_owned(), value.into());
    }

    /// For a scripted agent that can only do tasks, and would be taken for a model.
    #[must_use]
    pub fn without_helpers(mut self) -> Self {
        self.set_env("WRECK_IT_REFLECTION_ROUNDS", "0");
        self.set_env("WRECK_IT_REPLAN_THRESHOLD", "0");
        self
    }

    /// Makes a shell script the agent. It has its task's id in `$ID` and the attempt's number in
    /// `$N`. Its prompt has been saved for [`Self::prompt`], and its start for [`Self::starts`].
    pub fn agent(&mut self, script: &str) {
        let prelude = r#"ID=$WRECK_IT_TASK_ID N=$WRECK_IT_ATTEMPT
            echo "$ID" >> "$OUT/starts"; cat > "$OUT/prompt-$(echo "$ID" | tr / _)-$N"
            await() { until [ -e "$OUT/$1" ]; do sleep 0.01; done; }"#;
        self.write(self.out.join("agent.sh"), &format!("{prelude}\n{script}\n"));
        self.set_env("WRECK_IT_AGENT_COMMAND", r#"sh "$OUT/agent.sh""#);
    }

    pub fn prompt(&self, id: &str, attempt: u32) -> String {
        self.read(self.out.join(format!("prompt-{id}-{attempt}")))
    }

    /// The task of each start of the agent, in order.
    pub fn starts(&self) -> String {
        fs::read_to_string(self.out.join("starts")).unwrap_or_default().trim().replace('\n', " ")
    }

    /// Writes `tasks.json` from words such as `a b<a`, where `b` depends on `a`.
    pub fn tasks(&self, words: &str) {
        let task = |word: &str| {
            let (id, needs) = word
                .split_once('<')
                .map_or((word, Vec::new()), |(id, needs)| (id, needs.split('<').collect()));
            json!({"id": id, "description": format!("Do {id}"), "status": "pending", "depends_on": needs})
        };
        self.tasks_json(&words.split_whitespace().map(task).collect());
    }

    pub fn tasks_json(&self, tasks: &Value) {
        self.write("tasks.json", &format!("{tasks:#}\n"));
    }

    /// Writes a file, relative to the repository. One that starts with `#!` is executable.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let draft = self.out.join(".draft");
        fs::write(&draft, text).unwrap();
        fs::set_permissions(
            &draft,
            fs::Permissions::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }),
        )
        .unwrap();
        fs::rename(draft, path).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, text)| self.write(path, text));
        let paths = shlex::try_join(files.iter().map(|(path, _)| *path)).unwrap();
        self.sh(&format!("git add -f -- {paths} && git commit -qm 'By the user' -- {paths}"));
    }

    /// Leaves a sign in `$OUT`, for which an agent can `await`.
    pub fn signal(&self, name: &str) {
        self.write(self.out.join(name), "");
    }

    /// Waits for a script to leave a sign in `$OUT`.
    #[track_caller]
    pub fn wait_for(&self, name: &str) {
        wait_until(name, || self.out.join(name).exists());
    }

    /// Starts a shell command in the repository. A simple one takes the shell's place.
    pub fn spawn(&self, line: &str) -> Running {
        self.start(&format!("exec {line}"))
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Finished {
        self.start(script).finish()
    }

    /// Runs a script that has to succeed, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run(script).exits(0).stdout.trim_end().to_owned()
    }

    /// Starts a simple command on a terminal of 80 by 24.
    pub fn on_terminal(&self, line: &str) -> Pty {
        Pty::start(self.shell(&format!("export TERM=xterm; exec setsid --ctty env {line}")))
    }

    /// Starts a simple command that speaks MCP, from a folder that is not the repository.
    pub fn mcp(&self, line: &str) -> McpClient {
        McpClient::start(self.shell(&format!("cd /; exec {line}")))
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).current_dir(&self.repo).env_clear().envs(&self.env);
        command
    }

    fn start(&self, script: &str) -> Running {
        let number = self.commands.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|stream| self.out.join(format!("{number}.{stream}")));
        let mut command = self.shell(script);
        command
            .stdin(Stdio::null())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap());
        Running { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// The tasks that have a commit on `main`, oldest first.
    pub fn landed(&self) -> String {
        let trailers =
            self.sh("git log main --reverse --format='%(trailers:key=Wreck-It-Task,valueonly)'");
        trailers.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// The files on `main`.
    pub fn committed(&self) -> String {
        self.sh("git -c core.quotePath=off ls-tree -r --name-only main").replace('\n', " ")
    }

    /// What `tasks.json` itself says, as `a:completed b:failed`.
    #[track_caller]
    pub fn statuses(&self) -> String {
        let tasks: Vec<Value> = serde_json::from_str(&self.read("tasks.json")).unwrap();
        let status = |task: &Value| {
            format!(
                "{}:{}",
                task["id"].as_str().unwrap(),
                task["status"].as_str().unwrap_or("pending")
            )
        };
        tasks.iter().map(status).collect::<Vec<_>>().join(" ")
    }
}
