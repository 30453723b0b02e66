//! Measures the packaged functions on loopback, and prints Markdown. Every figure is checked
//! against the simulator's books before it is printed. `docs/performance.md` gives the method.

mod command;
mod contender;
mod measures;
mod programs;
mod report;
mod tls;
mod world;

use std::{fs, path::PathBuf, thread};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::programs::Programs;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// What to measure; everything by default
    measures: Vec<Measure>,
    /// A directory that `sam build` has filled; without it, the functions are built first
    #[arg(long, value_name = "DIR")]
    bin_dir: Option<PathBuf>,
    /// Another build's directory, whose `cancel` takes turns with this one's in `cold` and `warm`
    #[arg(long, value_name = "DIR")]
    beside: Vec<PathBuf>,
    /// The `hanbeon` command line, for its local stack; without it, one is built first
    #[arg(long, value_name = "FILE")]
    cli: Option<PathBuf>,
    /// How many movements the day has in `reports`, ascending
    #[arg(long, value_name = "N,N", value_delimiter = ',', default_value = "1000,10000")]
    movements: Vec<usize>,
    /// The system's root certificates
    #[arg(long, value_name = "FILE", default_value = "/etc/ssl/certs/ca-certificates.crt")]
    system_roots: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    Cold,
    Warm,
    Memory,
    Kills,
    Cost,
    Conflicts,
    Reports,
    Exactness,
    Age,
    Audit,
    Sweep,
    Workers,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { mut measures, bin_dir, beside, cli, movements, system_roots } =
        Arguments::parse();
    if measures.is_empty() {
        measures = Measure::value_variants().to_vec();
    }
    let programs = &Programs::prepare(bin_dir, cli, &system_roots)?;
    println!("{} cores; {}.", thread::available_parallelism()?, programs.versions()?);
    for measure in measures {
        let table = match measure {
            Measure::Cold => measures::latency::cold(programs, &beside).await,
            Measure::Warm => measures::latency::warm(programs, &beside).await,
            Measure::Memory => measures::memory::measure(programs).await,
            Measure::Kills => measures::kills::measure(programs).await,
            Measure::Cost => measures::cost::measure(programs).await,
            Measure::Conflicts => measures::conflicts::measure(programs).await,
            Measure::Reports => measures::reports::measure(programs, &movements).await,
            Measure::Exactness => measures::reports::while_refunds_run(programs).await,
            Measure::Age => measures::subscriptions::age(programs).await,
            Measure::Audit => measures::subscriptions::audit(programs).await,
            Measure::Workers => measures::workers::measure(programs).await,
            Measure::Sweep => measures::sweep::measure(programs).await,
        }?;
        let load = fs::read_to_string("/proc/loadavg")?;
        println!("\n{table}\nLoad average: {}", load.split(' ').next().unwrap_or_default());
    }
    Ok(())
}
