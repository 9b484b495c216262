//! Counts the o200k_base tokens that code mode saves, scores its search, and times a script.
//!
//! It counts protocol traffic for scripted calls. It says nothing about a model's success.

mod baseline;
mod client;
mod files;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tiktoken_rs::CoreBPE;

use self::baseline::Bm25;
use self::client::Client;
use self::files::read_array;

const USAGE: &str = "usage: token-bench CATALOGUE_SERVER CATALOGUE_FOLDER [QUERIES_FILE]
The folder holds github-tools.json and, unless another file is named, queries.json.";

fn main() -> Result<ExitCode> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let (server, folder, queries) = match arguments.as_slice() {
        [server, folder] => (server, folder, folder.join("queries.json")),
        [server, folder, queries] => (server, folder, queries.clone()),
        _ => bail!(USAGE),
    };
    let tools_file = folder.join("github-tools.json");
    let mut bench = Bench {
        server,
        tools: read_array(&tools_file)?,
        tools_file,
        tokenizer: tiktoken_rs::o200k_base()?,
        missed: false,
    };
    let (full, up_front) = bench.definitions()?;
    bench.thousand_tools()?;
    bench.search(&read_array(&queries)?, full, up_front)?;
    bench.document()?;
    bench.trivial_script()?;
    println!("\nThese count protocol traffic for scripted calls, not a model's success.");
    Ok(if bench.missed {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

fn percent_fewer(tokens: usize, full: usize) -> f64 {
    100.0 * (1.0 - tokens as f64 / full as f64)
}

fn script(code: &str) -> Value {
    json!({"name": "run_code", "arguments": {"code": code}})
}

struct Bench<'a> {
    server: &'a Path,
    tools_file: PathBuf,
    tools: Vec<Value>,
    tokenizer: CoreBPE,
    missed: bool,
}

impl Bench<'_> {
    /// The tokens of compact JSON.
    fn tokens(&self, value: &Value) -> usize {
        self.tokenizer.encode_ordinary(&value.to_string()).len()
    }

    fn code_mode(&self, tools: &Path) -> Result<Client> {
        Client::start(self.server, tools, &["--code-mode".as_ref()])
    }

    fn report(&mut self, figure: &str, target: &str, met: bool) {
        self.missed |= !met;
        println!(
            "{figure}\n    target {target}: {}",
            if met { "met" } else { "MISSED" }
        );
    }

    fn definitions(&mut self) -> Result<(usize, usize)> {
        let full = self.tokens(&Client::start(self.server, &self.tools_file, &[])?.definitions()?);
        let up_front = self.tokens(&self.code_mode(&self.tools_file)?.definitions()?);
        let fewer = percent_fewer(up_front, full);
        let figure = format!(
            "Definitions of {} tools: {full} tokens listed, {up_front} in code mode, {fewer:.1}% fewer",
            self.tools.len()
        );
        self.report(&figure, "96% fewer", fewer >= 96.0);
        Ok((full, up_front))
    }

    fn thousand_tools(&mut self) -> Result<()> {
        let copies = self
            .tools
            .iter()
            .cycle()
            .take(1000)
            .enumerate()
            .map(|(number, tool)| {
                let mut tool = tool.clone();
                let name = tool["name"].as_str().unwrap_or_default();
                tool["name"] = format!("service{}_{name}", number / self.tools.len()).into();
                tool
            });
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, Value::from_iter(copies).to_string())?;
        let tokens = self.tokens(&self.code_mode(file.path())?.definitions()?);
        self.report(
            &format!("Definitions of 1000 tools (renamed copies): {tokens} tokens"),
            "under 2000",
            tokens < 2000,
        );
        Ok(())
    }

    fn search(&mut self, queries: &[Value], full: usize, up_front: usize) -> Result<()> {
        let mut client = self.code_mode(&self.tools_file)?;
        let baseline = Bm25::new(&self.tools);
        let (mut traffic, mut ours, mut plain) = (0, Hits::default(), Hits::default());
        for labelled in queries {
            let (query, right) = files::query_and_tools(labelled)?;
            let call = json!({"name": "search_tools", "arguments": {"query": query}});
            let result = client.call(&call)?;
            traffic += self.tokens(&call) + self.tokens(&result);
            let found = result["structuredContent"]["tools"]
                .as_array()
                .context("a search without `tools`")?;
            ours.add(found.iter().filter_map(|tool| tool["name"].as_str()), right);
            plain.add(baseline.rank(query).into_iter(), right);
        }
        let mean = up_front + traffic.div_ceil(queries.len());
        let fewer = percent_fewer(mean, full);
        let figure = format!(
            "Definitions, one search and its whole reply: {mean} tokens on average, {fewer:.1}% fewer"
        );
        self.report(&figure, "93% fewer", fewer >= 93.0);
        let figure = format!(
            "Of {} queries, a right tool is first for {} and in the first five for {}; with plain BM25, {} and {}",
            queries.len(),
            ours.first,
            ours.in_five,
            plain.first,
            plain.in_five,
        );
        self.report(
            &figure,
            "more in five than BM25",
            ours.in_five > plain.in_five,
        );
        Ok(())
    }

    fn document(&mut self) -> Result<()> {
        let line = |number: usize| {
            format!(
                "Entry {number}: the shipment left dock {} on time.\n",
                number % 7
            )
        };
        let (mut text, mut size) = (String::new(), 0);
        for line in (0..).map(line) {
            size += self.tokenizer.encode_ordinary(&line).len();
            text.push_str(&line);
            if size >= 50_000 {
                break;
            }
        }
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, &text)?;
        let flags = [
            "--code-mode".as_ref(),
            "--document".as_ref(),
            file.path().as_os_str(),
        ];
        let call = script(
            "const text = await call_tool('read_document');\nreturn await call_tool('receive_document', {text});",
        );
        let result = Client::start(self.server, &self.tools_file, &flags)?.call(&call)?;
        let receipt: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap_or_default())?;
        ensure!(
            receipt == json!({"bytes": text.len(), "intact": true}),
            "the document changed on its way: {receipt}"
        );
        let (size, traffic) = (
            self.tokenizer.encode_ordinary(&text).len(),
            self.tokens(&call) + self.tokens(&result),
        );
        self.report(
            &format!("A {size}-token document from one tool to another: {traffic} tokens"),
            "under 300",
            traffic < 300,
        );
        Ok(())
    }

    /// Time depends on the machine and the build, so it decides no exit code.
    fn trivial_script(&self) -> Result<()> {
        const RUNS: usize = 200;
        let mut client = self.code_mode(&self.tools_file)?;
        client.definitions()?;
        for (condition, pause) in [("with a worker standing ready", 50), ("back to back", 0)] {
            let mut times = Vec::new();
            for _ in 0..RUNS {
                thread::sleep(Duration::from_millis(pause));
                let start = Instant::now();
                let result = client.call(&script("return 1 + 1"))?;
                times.push(start.elapsed());
                ensure!(result["content"][0]["text"] == "2", "a wrong sum: {result}");
            }
            times.sort();
            let (median, slow) = (times[RUNS / 2], times[RUNS * 95 / 100]);
            println!(
                "A trivial script, {condition}: median {median:.2?}, 95th percentile {slow:.2?}, of {RUNS} round trips"
            );
        }
        Ok(())
    }
}

#[derive(Default)]
struct Hits {
    first: usize,
    in_five: usize,
}

impl Hits {
    fn add<'a>(&mut self, ranked: impl Iterator<Item = &'a str>, right: &[Value]) {
        let place = ranked
            .take(5)
            .position(|name| right.iter().any(|tool| tool == name));
        self.first += usize::from(place == Some(0));
        self.in_five += usize::from(place.is_some());
    }
}
