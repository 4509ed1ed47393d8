//! How often speech ends up where it should, and how many words are lost on the way in and out.

use anyhow::{Context, Result};
use qwenaudio_speech::{
    Heard, Recogniser, SAMPLE_RATE, Synthesiser,
    hearing::{Detector, Edge, Endpointer, Pace},
    models::Cache,
    router::{self, Errand, Intent, Verdict},
    spell_out,
};

use crate::speakers;

/// Model-labelled, and written after the rules. A router that is changed to suit them needs new ones.
const UTTERANCES: &str = include_str!("utterances.txt");
const REPLIES: &str = include_str!("replies.txt");
/// Of speech over noise.
const NOISY_DB: f32 = 15.0;
const QUIET_DB: f32 = 50.0;

#[derive(Default)]
struct Score {
    total: usize,
    right: usize,
    false_consents: usize,
    false_cancels: usize,
    words: WordErrors,
}

#[derive(Default)]
struct WordErrors {
    errors: usize,
    words: usize,
}

impl WordErrors {
    /// "12" and "twelve" are the same word.
    fn add(&mut self, said: &str, heard: &str) {
        let [said, heard] = [said, heard].map(|text| router::words(&spell_out(text)));
        let [said, heard] = [&said, &heard].map(|text| text.split_whitespace().collect::<Vec<_>>());
        self.errors += strsim::generic_levenshtein(&said, &heard);
        self.words += said.len();
    }

    fn percent(&self) -> f64 {
        100.0 * self.errors as f64 / self.words as f64
    }
}

impl Score {
    fn add(&mut self, condition: &str, label: &str, said: &str, heard: &str) {
        let is_answer = ["consent", "refusal", "unsettled"].contains(&label);
        let actual = if is_answer { verdict(heard) } else { destination(heard) };
        self.total += 1;
        self.right += usize::from(actual == label);
        // Any utterance at all could come while a permission is pending.
        self.false_consents += usize::from(label != "consent" && verdict(heard) == "consent");
        self.false_cancels += usize::from(label != "cancel" && destination(heard) == "cancel");
        self.words.add(said, heard);
        if actual != label {
            eprintln!("  {condition}: {label} taken for {actual}: {said} / {heard}");
        }
    }
}

fn verdict(words: &str) -> &'static str {
    match router::verdict(words) {
        Some(Verdict::Once | Verdict::Always) => "consent",
        Some(Verdict::Refuse) => "refusal",
        Some(Verdict::Unsure) | None => "unsettled",
    }
}

fn destination(words: &str) -> &'static str {
    match router::route(words) {
        // With no chat before it, a follow-up goes to the agent.
        Intent::Work | Intent::FollowUp => "work",
        Intent::Chat => "chat",
        Intent::Status => "status",
        Intent::Time | Intent::Date => "time",
        Intent::Cancel | Intent::CancelAll | Intent::Errand(Errand::Cancel { .. }) => "cancel",
        Intent::Errand(Errand::Remind { when: Some(_), .. } | Errand::ListReminders) => "reminder",
        Intent::Errand(Errand::Remind { when: None, .. }) => "reminder without a time",
        Intent::Errand(Errand::Remember(_) | Errand::Forget(_) | Errand::Recall) => "memory",
        Intent::Errand(_) => "notes",
        Intent::Sleep => "sleep",
        Intent::More | Intent::Repeat => "again",
        Intent::Greeting | Intent::Thanks | Intent::Farewell | Intent::Acknowledgement | Intent::Help => "courtesy",
        _ => "nothing",
    }
}

/// The speech in a room whose noise, which is stronger at low pitches as a fan's is, is `decibels` below it.
fn in_a_room(speech: &[i16], decibels: f32) -> Vec<i16> {
    let loudness =
        |sound: &[f32]| (sound.iter().map(|sample| sample * sample).sum::<f32>() / sound.len() as f32).sqrt();
    let speech: Vec<f32> = speech.iter().copied().map(f32::from).collect();
    let second = vec![0.0; SAMPLE_RATE as usize];
    let sound = [&second[..], &speech, &second].concat();
    let (mut random, mut noise) = (fastrand::Rng::with_seed(speech.len() as u64), vec![0.0]);
    for at in 0..sound.len() {
        noise.push(0.8 * noise[at] + random.f32() - 0.5);
    }
    let gain = loudness(&speech) / loudness(&noise) / 10_f32.powf(decibels / 20.0);
    sound.iter().zip(noise).map(|(sample, noise)| (sample + gain * noise) as i16).collect()
}

/// The words of the last clip that the detector and the endpointer cut.
fn hear(recogniser: &Recogniser, sound: &[i16]) -> Result<String> {
    let mut endpointer = Endpointer::new(Pace::Eager);
    let edges: Vec<_> = Detector::default().push(sound).iter().filter_map(|frame| endpointer.push(frame)).collect();
    let Some(Edge::Clip(clip)) = edges.last() else { return Ok(String::new()) };
    Ok(recogniser.hear(&clip.samples, SAMPLE_RATE, &Heard::default(), &|| true)?.text)
}

pub fn run(cache: &Cache) -> Result<()> {
    let recogniser = Recogniser::load(cache)?;
    let (john, cori) = (speakers::load(cache, speakers::JOHN)?, speakers::load(cache, speakers::CORI)?);
    // Cori's model takes many times as long.
    let speakers = [&john, &john, &john, &john, &john, &cori];
    let mut scores = ["typed", "clean", "noisy"].map(|condition| (condition, Score::default()));
    for (line, speaker) in UTTERANCES.lines().zip(speakers.iter().cycle()) {
        let (label, said) = line.split_once(": ").context("a line has no label")?;
        let speech = speakers::say(speaker, said)?;
        let [clean, noisy] = [QUIET_DB, NOISY_DB].map(|decibels| hear(&recogniser, &in_a_room(&speech, decibels)));
        for ((condition, score), heard) in scores.iter_mut().zip([said.into(), clean?, noisy?]) {
            score.add(condition, label, said, &heard);
        }
    }
    for (condition, Score { total, right, false_consents, false_cancels, words }) in scores {
        println!(
            "{condition}: {right} of {total} routed right ({:.1}%), {false_consents} false consents, \
             {false_cancels} false cancels, word error rate {:.1}%",
            100.0 * right as f64 / total as f64,
            words.percent(),
        );
    }

    let (voice, mut words) = (Synthesiser::load(cache)?, WordErrors::default());
    for reply in REPLIES.lines() {
        let heard = recogniser.recognise(&voice.say(reply, SAMPLE_RATE)?, SAMPLE_RATE)?;
        eprintln!("  {reply} / {heard}");
        words.add(reply, &heard);
    }
    println!("synthesis heard back: word error rate {:.1}% over {} words", words.percent(), words.words);
    Ok(())
}
