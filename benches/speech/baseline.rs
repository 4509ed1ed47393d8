//! Runs `baseline.py`, and adds up its steps.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use anyhow::{Context, Result};
use qwenaudio_speech::{
    Synthesiser,
    chat::Prompt,
    models::{Cache, catalog},
};
use serde_json::{Value, json};

const SILENCE_MS: f64 = 500.0;
/// The shortest that the embedded voice ever says.
const ACKNOWLEDGEMENT: &str = "I'm on it.";

pub struct Baseline {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Baseline {
    pub fn start(cache: &Cache) -> Result<Self> {
        let files = [catalog::ENCODER, catalog::DECODER, catalog::VOICE, catalog::CHAT_360M, catalog::CHAT_VOCABULARY];
        let mut process = Command::new(std::env::var_os("PYTHON").unwrap_or("python3".into()))
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speech/baseline.py"))
            .args(cache.fetch(files, drop)?)
            .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/baseline-chat.onnx"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("The baseline needs Python: set PYTHON")?;
        let answers = BufReader::new(process.stdout.take().context("no output")?);
        Ok(Self { process, answers })
    }

    /// From the end of `speech` to the first sound. Routing and phonemes are given to it for nothing.
    pub fn wait_ms(&mut self, speech: &[i16], question: Option<&str>, phonemiser: &Synthesiser) -> Result<f64> {
        let (recognition, _) = self.step("recognise", json!(speech))?;
        let (chat, reply) = match question {
            Some(question) => {
                self.step("chat", json!(Prompt { question: question.into(), earlier: Vec::new() }.messages()))?
            }
            None => (0.0, ACKNOWLEDGEMENT.into()),
        };
        let (synthesis, _) = self.step("speak", json!(phonemiser.symbols(&reply)?.concat()))?;
        eprintln!("  baseline: {SILENCE_MS} + {recognition:.0} + {chat:.0} + {synthesis:.0} ms: {reply}");
        Ok(SILENCE_MS + recognition + chat + synthesis)
    }

    fn step(&mut self, name: &str, argument: Value) -> Result<(f64, String)> {
        writeln!(self.process.stdin.as_ref().context("no input")?, "{}", json!([name, argument]).to_string().as_str())?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        let answer: Value =
            serde_json::from_str(&line).context("The baseline failed; baseline.py says what it needs")?;
        Ok((answer["ms"].as_f64().context("no time")?, answer["text"].as_str().unwrap_or_default().into()))
    }
}

impl Drop for Baseline {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.process.wait();
    }
}
