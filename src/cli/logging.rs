//! The log: rotated by size, written on a thread of its own, and scrubbed of secrets and escape codes.

use std::{
    io::{self, Write},
    sync::mpsc::{self, SyncSender},
    thread::JoinHandle,
};

use anyhow::Context;
use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use qwenaudio_config::{Settings, private_file};
use qwenaudio_protocol::text;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

/// Lines past this are dropped: a slow disk must not hold up audio.
const QUEUE: usize = 1024;
const MAX_LINE_CHARS: usize = 4000;

/// None ends the log.
#[derive(Clone)]
struct Lines(SyncSender<Option<String>>);

/// The formatter writes each event whole, in one call.
impl Write for Lines {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Some(String::from_utf8_lossy(line).into_owned()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes out what is queued when it is dropped.
pub struct Log(Lines, Option<JoinHandle<()>>);

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.0.0.send(None);
        self.1.take().map(JoinHandle::join);
    }
}

fn scrub(line: &str, secrets: &[String]) -> String {
    let line = secrets.iter().fold(line.to_owned(), |line, secret| line.replace(secret, "***"));
    text::line(&text::mask_secrets(&line), MAX_LINE_CHARS) + "\n"
}

pub fn start(settings: &Settings) -> anyhow::Result<Log> {
    let log = &settings.log;
    let mut outputs: Vec<Box<dyn Write + Send>> = Vec::new();
    if log.file {
        let (path, mut options) = (log.dir.join("qwenaudio.log"), private_file());
        options.read(true).create(true).append(true);
        let opened = std::fs::create_dir_all(&log.dir).and_then(|()| options.open(&path));
        opened.with_context(|| format!("Cannot write {}; set QWEN_AUDIO_LOG_DIR to another folder", path.display()))?;
        let (older, size) =
            (AppendCount::new(log.max_files.saturating_sub(1)), ContentLimit::BytesSurpassed(log.max_bytes));
        outputs.push(Box::new(FileRotate::new(path, older, size, Compression::None, Some(options))));
    }
    if log.console {
        outputs.push(Box::new(io::stderr()));
    }
    let (sender, queue) = mpsc::sync_channel::<Option<String>>(QUEUE);
    let secrets: Vec<_> = settings.secrets().map(String::from).collect();
    let writer = std::thread::Builder::new().name("log".into()).spawn(move || {
        while let Ok(Some(line)) = queue.recv() {
            let line = scrub(&line, &secrets);
            outputs.iter_mut().for_each(|output| drop(output.write_all(line.as_bytes())));
        }
    })?;
    // Libraries log whole frames and headers at their lower levels.
    let filter = Targets::new().with_default(log.level.min(LevelFilter::WARN)).with_target("qwenaudio", log.level);
    let lines = Lines(sender);
    let each = lines.clone();
    tracing_subscriber::registry().with(filter).with(fmt::layer().with_writer(move || each.clone())).try_init()?;
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(%panic, "a panic");
        report(panic);
    }));
    Ok(Log(lines, Some(writer)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_holds_no_secret_escape_code_or_second_line() {
        let line = "key plainword1 Bearer abc.def \u{1b}[2J\nINFO forged\n";
        assert_eq!(scrub(line, &["plainword1".into()]), "key *** Bearer *** \u{fffd}[2J INFO forged\n");
    }
}
