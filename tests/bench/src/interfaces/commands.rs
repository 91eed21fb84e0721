//! The commands. Each is a new copy of this program, timed from its start to its exit.

use std::process::ExitCode;
use std::{env, fs};

use tokio::process::Command;

use super::desk::DESK;
use super::site::{MIDWAY, PROMPT, Site, searches};
use super::{Answer, FLAT, LINEAR, row};
use crate::Figure;

/// Set for the copies that run a command: to `desk`, or to the scale of a registry of searches.
const REGISTRY: &str = "BENCH_REGISTRY";

/// In a copy of this program that a row started, runs the command.
pub fn run_if_asked() -> Option<ExitCode> {
    let registry = env::var(REGISTRY).ok()?.parse().map_or(&DESK, searches);
    Some(tool_core::cli::main(registry, ()))
}

pub async fn figures(sites: &mut [Site; 2]) -> Vec<Figure> {
    vec![
        row("`threads`, among 100 and 1,000", FLAT, sites, async |site| {
            command(site, &["threads"]).await.repeats(" finished ", 100)
        })
        .await,
        row("`thread NAME`, of 100 and 1,000 messages", LINEAR, sites, async |site| {
            command(site, &["thread", "long"]).await.repeats(PROMPT, site.messages).repeats("Answer", site.messages)
        })
        .await,
        row("`run --thread`, on that thread", LINEAR, sites, async |site| {
            site.messages += 1;
            let run = command(site, &["run", "--configuration=desk", "--thread=long", PROMPT]).await;
            run.says(&format!("Answer {}:", site.messages))
        })
        .await,
        row("`run` that hides 1,000 and 10,000 values, and passes the last on", LINEAR, sites, async |site| {
            let count = 1000 * site.scale;
            command(site, &["run", "--configuration=desk", &format!("note {count}")]).await.says(&format!("{count}\n"))
        })
        .await,
        row("`run` with `read_more`, in a result of 0.4 and 4 MB", LINEAR, sites, async |site| {
            let (lines, line) = (8000 * site.scale, 5000 * site.scale);
            let run = command(site, &["run", "--configuration=desk", &format!("find {lines} {line}")]).await;
            run.says(&format!("Line {line}: the job"))
        })
        .await,
        row("`run` with `load_tools`, among 50 and 500 deferred tools", LINEAR, sites, async |site| {
            let prompt = format!("load {}", searches(site.scale).tools().last().expect("a tool").name());
            command_of(&site.scale.to_string(), site, &["run", "--configuration=deferring", &prompt]).await.says("true")
        })
        .await,
        row("`pending --limit 25`, among 10,000 and 100,000 waiting runs", FLAT, sites, async |site| {
            command(site, &["pending", "--limit=25"]).await.repeats("Digest", 25)
        })
        .await,
        row("`pending --limit`, of 500 and 5,000 of them", LINEAR, sites, async |site| {
            let count = 500 * site.scale;
            command(site, &["pending", &format!("--limit={count}")]).await.repeats("Digest", count)
        })
        .await,
        row("`approve`, among them", FLAT, sites, async |site| {
            let (run, digest, ticket) = site.take_waiting().await;
            command(site, &["approve", &run, "--digest", &digest]).await.says(&format!("Closed {ticket}."))
        })
        .await,
        row("`grants`, of 100 and 1,000", LINEAR, sites, async |site| {
            command(site, &["grants", site.granted.run()]).await.repeats("close, for 1 more call", 100 * site.scale)
        })
        .await,
        row("`receipt`, of 30 and 300 writes", LINEAR, sites, async |site| {
            command(site, &["receipt", site.ended.run()]).await.repeats("ran, and ended as ok", 30 * site.scale)
        })
        .await,
        row("`work --until-idle`, on 20 and 200 runs of one tenant", LINEAR, sites, async |site| {
            fs::copy(site.folder.path().join(MIDWAY), site.folder.path().join("worked.db")).expect("a copy");
            let worked = command(site, &["work", "--until-idle", "--store=worked.db", "--json"]).await;
            worked.says(&format!(r#"{{"continued":{},"midway":0,"unsettled":0}}"#, 20 * site.scale))
        })
        .await,
    ]
}

async fn command(site: &Site, arguments: &[&str]) -> Answer {
    command_of("desk", site, arguments).await
}

async fn command_of(registry: &str, site: &Site, arguments: &[&str]) -> Answer {
    let mut command = Command::new(env::current_exe().expect("this program"));
    command.args(arguments).arg("--as=admin").current_dir(&site.folder).env_clear().env(REGISTRY, registry);
    Answer::of(async {
        let output = command.output().await.expect("a process");
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).expect("UTF-8")
    })
    .await
}
