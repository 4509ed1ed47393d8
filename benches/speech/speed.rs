//! The embedded voice through its port, with a microphone that runs in real time.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use qwenaudio::realtime::embedded::Embedded;
use qwenaudio_config::embedded::{ChatSize, EmbeddedSettings};
use qwenaudio_protocol::{
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    realtime::{Command, Event, Fact, Medium, Purpose, RealtimePort, ResponseEnd, Setup},
    tools::ToolOutput,
};
use qwenaudio_speech::{
    chat::{Chat, Size},
    models::Cache,
};
use tokio::{
    sync::mpsc,
    time::{Instant, MissedTickBehavior, interval},
};

use crate::{baseline::Baseline, speakers};

const WORK: [&str; 5] = [
    "Rename the settings module and update its imports.",
    "Run the whole test suite.",
    "Add a retry to the upload function.",
    "Find out why the nightly build is so slow, and write it up.",
    "Commit that with a short message.",
];
const QUESTIONS: [&str; 5] = [
    "What is the capital of Australia?",
    "What is a hash table?",
    "Why do leaves turn red in autumn?",
    "Who painted the Mona Lisa?",
    "What is the difference between a thread and a process?",
];
const ROUNDS: usize = 2;
const TICK: Duration = Duration::from_millis(20);
const TICK_SAMPLES: usize = 320;
/// Long enough for any turn to settle.
const REST: Duration = Duration::from_millis(1700);

struct Call {
    commands: mpsc::Sender<Command>,
    events: mpsc::Receiver<Event>,
}

/// In milliseconds.
#[derive(Default)]
struct Timings {
    /// From the start of speech to the event that cuts any reply.
    noticed: f64,
    /// From its end to the first sound.
    waited: f64,
    /// How long a player with no buffer would have run dry.
    starved: f64,
    reply: String,
}

fn ms(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

impl Call {
    async fn open() -> Result<Self> {
        let voice = Embedded::new(&EmbeddedSettings { chat: Some(ChatSize::Medium), ..Default::default() });
        let setup = Setup {
            medium: Medium::Speech,
            time_zone: "UTC".into(),
            locale: None,
            local_time: "2026-03-01T12:00:00Z".into(),
            agent: Some("Agent".into()),
            history: Vec::new(),
            active_tasks: Vec::new(),
            personal: Default::default(),
        };
        let ((commands, orders), (reports, mut events)) = (mpsc::channel(64), mpsc::channel(64));
        tokio::spawn(async move { voice.converse(setup, orders, reports).await });
        while events.recv().await.context("the voice did not load")? != Event::Ready {}
        Ok(Self { commands, events })
    }

    async fn ask(&mut self, speech: &[i16]) -> Result<Timings> {
        let mut unsent = VecDeque::from([&vec![0; 10 * TICK_SAMPLES], speech].concat());
        let mut ticks = interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Burst);
        // A frame is sent when its last sample has been spoken.
        let began = Instant::now() + 9 * TICK;
        let ended = began + TICK * speech.len() as u32 / TICK_SAMPLES as u32;
        let (mut timings, mut plays_until, mut is_done) = (Timings::default(), None, false);
        while !is_done || Instant::now() < ended + REST {
            ensure!(ended.elapsed() < Duration::from_secs(60), "no answer came");
            let event = tokio::select! {
                _ = ticks.tick() => {
                    let frame = (0..TICK_SAMPLES).map(|_| unsent.pop_front().unwrap_or(0).saturating_add(fastrand::i16(-30..30)));
                    self.commands.send(Command::Audio(Audio::from_samples(frame))).await?;
                    continue;
                }
                event = self.events.recv() => event.context("the voice has closed")?,
            };
            let now = Instant::now();
            match event {
                Event::SpeechStarted(_) => {
                    let noticed = if timings.noticed > 0.0 { timings.noticed } else { ms(now - began) };
                    (timings, plays_until, is_done) = (Timings { noticed, ..Timings::default() }, None, false);
                }
                Event::Audio { audio, .. } => {
                    match plays_until {
                        None => timings.waited = ms(now - ended),
                        Some(until) => timings.starved += ms(now - until),
                    }
                    let length = Duration::from_secs(audio.byte_len() as u64 / 2) / OUTPUT_SAMPLE_RATE;
                    plays_until = Some(plays_until.unwrap_or(now).max(now) + length);
                }
                // A turn that was reopened is acknowledged only once the gateway has stored its task.
                Event::ToolCall { id, .. } if plays_until.is_none() => {
                    let output = ToolOutput::Accepted { task_id: "task".into() };
                    self.commands.send(Command::Tell(Fact::ToolOutput { call: id, output })).await?;
                    self.commands.send(Command::Respond(Purpose::AfterTools)).await?;
                }
                Event::Text { delta, .. } => timings.reply += &delta,
                Event::ResponseDone { end, .. } => is_done = end == ResponseEnd::Completed && plays_until.is_some(),
                _ => {}
            }
        }
        eprintln!("  ours: {:.0} ms: {}", timings.waited, timings.reply);
        Ok(timings)
    }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(cache: &Cache) -> Result<()> {
    drop(Chat::load(cache, Size::Medium, drop)?);
    let speaker = speakers::load(cache, speakers::JOHN)?;
    let (mut call, mut baseline) = (Call::open().await?, Baseline::start(cache)?);
    let warming = speakers::say(&speaker, "What is the tallest mountain?")?;
    baseline.wait_ms(&warming, Some("What is the tallest mountain?"), &speaker)?;
    while !call.ask(&warming).await?.reply.contains("Everest") {}

    let mut noticed = Vec::new();
    for (kind, texts) in [("work", WORK), ("chat", QUESTIONS)] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for text in texts.repeat(ROUNDS) {
            let speech = speakers::say(&speaker, text)?;
            let timings = call.ask(&speech).await?;
            let is_work = timings.reply.contains("agent") || timings.reply == "I'm on it.";
            ensure!(is_work == (kind == "work"), "{text} was not taken for {kind}");
            noticed.push(timings.noticed);
            ours.push(timings.waited);
            theirs.push(baseline.wait_ms(&speech, (kind == "chat").then_some(text), &speaker)?);
        }
        let (ours, theirs) = (median(ours), median(theirs));
        println!("end of speech to first sound, {kind}: {ours:.0} ms; baseline {theirs:.0} ms; {:.2}x", theirs / ours);
    }
    let slowest = noticed.iter().copied().fold(0.0, f64::max);
    println!("start of speech to the cut of a reply: median {:.0} ms, at most {slowest:.0} ms", median(noticed));

    let is_busy = Arc::new(AtomicBool::new(true));
    for is_busy in vec![is_busy.clone(); std::thread::available_parallelism()?.get()] {
        std::thread::spawn(move || while is_busy.load(Ordering::Relaxed) {});
    }
    let mut starved = 0.0;
    for text in QUESTIONS {
        starved += call.ask(&speakers::say(&speaker, text)?).await?.starved;
    }
    is_busy.store(false, Ordering::Relaxed);
    println!("playback starved, over {} answers with every core busy: {starved:.0} ms", QUESTIONS.len());
    Ok(())
}
