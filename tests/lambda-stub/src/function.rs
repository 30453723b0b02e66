//! A function's process.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fs, io,
    process::{ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::{
    process::{Child, Command},
    sync::{Notify, mpsc, oneshot, watch},
    task::JoinSet,
};

use crate::{
    HttpEvent, HttpReply,
    runtime_api::{self, Invocation},
};

/// As in the template.
const HTTP_TIMEOUT: Duration = Duration::from_secs(29);
/// Nothing can listen here, so a forgotten endpoint fails instead of reaching the real one.
const NOWHERE: &str = "http://127.0.0.1:0";
const DEFAULT_VARIABLES: [(&str, &str); 12] = [
    ("AWS_ACCESS_KEY_ID", "dummy"),
    ("AWS_DEFAULT_REGION", "ap-northeast-2"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
    ("AWS_ENDPOINT_URL", NOWHERE),
    ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256"),
    ("AWS_LAMBDA_FUNCTION_NAME", "stub"),
    ("AWS_LAMBDA_FUNCTION_VERSION", "$LATEST"),
    ("AWS_LAMBDA_LOG_GROUP_NAME", "stub"),
    ("AWS_LAMBDA_LOG_STREAM_NAME", "stub"),
    ("AWS_REGION", "ap-northeast-2"),
    ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ("PORTONE_API_URL", NOWHERE),
];

static INVOCATIONS: AtomicU64 = AtomicU64::new(0);

/// How to start a function. It inherits no variable: it gets Lambda's own, with dummy
/// credentials, and those given here.
#[derive(Debug, Clone)]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    variables: BTreeMap<OsString, OsString>,
}

/// Dropping it kills the process.
pub struct Function {
    pid: u32,
    invocations: mpsc::UnboundedSender<Invocation>,
    kill: Arc<Notify>,
    exit: watch::Receiver<Option<ExitStatus>>,
    output: NamedTempFile,
    _tasks: JoinSet<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Has `errorType` and `errorMessage`.
    #[error("the function reported {0}")]
    Reported(Value),
    #[error("the function ended ({status}) after writing:\n{output}")]
    Exited { status: ExitStatus, output: String },
    #[error("the function was killed at its deadline")]
    TimedOut,
    #[error("the function's response is malformed: {0}")]
    Malformed(String),
}

impl Launch {
    pub fn new(program: impl Into<OsString>) -> Self {
        let launch =
            Self { program: program.into(), arguments: Vec::new(), variables: BTreeMap::new() };
        launch.envs(DEFAULT_VARIABLES)
    }

    pub fn arg(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    pub fn env(self, name: &str, value: impl Into<OsString>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.variables.extend(variables);
        self
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    /// Returns once the process exists. An event waits until the function asks for it.
    pub async fn start(&self) -> io::Result<Function> {
        let mut tasks = JoinSet::new();
        let (invocations, waiting) = mpsc::unbounded_channel();
        let address = runtime_api::serve(runtime_api::router(waiting), &mut tasks).await?;
        let output = NamedTempFile::new()?;
        let child = Command::new(&self.program)
            .args(&self.arguments)
            .env_clear()
            .envs(&self.variables)
            .env("AWS_LAMBDA_RUNTIME_API", address.to_string())
            .stdin(Stdio::null())
            .stdout(output.as_file().try_clone()?)
            .stderr(output.as_file().try_clone()?)
            .kill_on_drop(true)
            .spawn()?;
        let pid = child.id().expect("nothing has waited for the process yet");
        let (kill, (exited, exit)) = (Arc::new(Notify::new()), watch::channel(None));
        tasks.spawn(supervise(child, kill.clone(), exited));
        Ok(Function { pid, invocations, kill, exit, output, _tasks: tasks })
    }
}

async fn supervise(mut child: Child, kill: Arc<Notify>, exited: watch::Sender<Option<ExitStatus>>) {
    tokio::select! {
        _ = child.wait() => {}
        () = kill.notified() => drop(child.start_kill()),
    }
    exited.send_replace(Some(child.wait().await.expect("the process is a child of this one")));
}

impl Function {
    /// Events of concurrent calls are handed over one at a time. As on Lambda, a function that
    /// overruns `timeout` is killed.
    pub async fn invoke(&self, event: &Value, timeout: Duration) -> Result<Value, Failure> {
        let (answer, answered) = oneshot::channel();
        let number = INVOCATIONS.fetch_add(1, Ordering::Relaxed);
        let id = format!("00000000-0000-4000-8000-{number:012x}");
        let (event, deadline) = (event.to_string(), SystemTime::now() + timeout);
        self.invocations.send(Invocation { id, event, deadline, answer }).ok();
        let parse = |body: &[u8]| {
            serde_json::from_slice(body).map_err(|error| Failure::Malformed(error.to_string()))
        };
        tokio::select! {
            biased;
            Ok(answer) = answered => match answer {
                Ok(response) => parse(&response),
                Err(error) => Err(Failure::Reported(parse(&error)?)),
            },
            status = self.exited() => Err(Failure::Exited { status, output: self.output() }),
            () = tokio::time::sleep(timeout) => {
                self.kill().await;
                Err(Failure::TimedOut)
            }
        }
    }

    /// [`Self::invoke`] as API Gateway or a Function URL does it.
    pub async fn call(&self, event: &HttpEvent) -> Result<HttpReply, Failure> {
        let response = self.invoke(&event.to_json(), HTTP_TIMEOUT).await?;
        HttpReply::read(&response).ok_or_else(|| Failure::Malformed(response.to_string()))
    }

    /// `kill -9`. Returns once the process is gone.
    pub async fn kill(&self) {
        self.kill.notify_one();
        self.exited().await;
    }

    pub async fn exited(&self) -> ExitStatus {
        let mut exit = self.exit.clone();
        let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
        status.expect("the supervisor lives as long as the function")
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        let bytes = fs::read(self.output.path()).expect("the file lives as long as the function");
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The most that the running process has had resident, by Linux's count.
    pub fn peak_memory_bytes(&self) -> io::Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        let kibibytes = peak.and_then(|peak| peak.trim().parse::<u64>().ok());
        kibibytes.map(|peak| peak * 1024).ok_or_else(|| io::Error::other("the process has ended"))
    }

    /// The time that the running process's threads have spent on a processor, by Linux's count.
    pub fn cpu_time(&self) -> io::Result<Duration> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid))?;
        let times = threads.map(|thread| {
            let counts = fs::read_to_string(thread?.path().join("schedstat"))?;
            let nanos = counts.split(' ').next().unwrap_or_default().parse();
            nanos.map(Duration::from_nanos).map_err(io::Error::other)
        });
        times.sum()
    }
}
