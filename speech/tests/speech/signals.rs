//! Speech detection on generated sound.

use qwenaudio_speech::{
    SAMPLE_RATE,
    hearing::{Detector, Edge, Endpointer},
};

const SAMPLES_PER_MS: usize = SAMPLE_RATE as usize / 1000;

/// White noise at a `smoothing` of 0, and a rumble near 1.
pub fn noise(ms: usize, level: f32, smoothing: f32) -> Vec<i16> {
    let mut random = fastrand::Rng::with_seed(ms as u64);
    let mut sample = 0.0;
    let mut next = || {
        sample = sample * smoothing + (random.f32() * 2.0 - 1.0) * level * (1.0 - smoothing * smoothing).sqrt();
        sample as i16
    };
    (0..ms * SAMPLES_PER_MS).map(|_| next()).collect()
}

pub fn quiet(ms: usize) -> Vec<i16> {
    noise(ms, 25.0, 0.0)
}

pub fn edges(sound: &[i16]) -> Vec<Edge> {
    let mut endpointer = Endpointer::default();
    Detector::default().push(sound).iter().filter_map(|frame| endpointer.push(frame)).collect()
}

#[test]
fn no_noise_begins_an_utterance() {
    for smoothing in [0.0, 0.7, 0.95, 0.995] {
        for level in [0.0, 500.0, 4000.0, 15_000.0] {
            let bursts = [30, 200, 600, 3000].map(|ms| [quiet(700), noise(ms, level, smoothing)].concat());
            assert_eq!(edges(&bursts.concat()).len(), 0, "level {level}, smoothing {smoothing}");
        }
    }
}

#[test]
fn no_hum_begins_an_utterance() {
    for hertz in [50.0, 60.0, 100.0, 120.0, 173.0, 233.0, 440.0] {
        for level in [800.0, 8000.0] {
            let hum = quiet(3000).into_iter().zip(0..).map(|(hiss, at)| {
                let phase = std::f64::consts::TAU * hertz * f64::from(at) / f64::from(SAMPLE_RATE);
                let harmonics = [1.0, 2.0, 3.0, 4.0, 5.0].map(|harmonic| (harmonic * phase).sin() / harmonic);
                hiss + (level * harmonics.iter().sum::<f64>()) as i16
            });
            assert_eq!(edges(&[quiet(700), hum.collect(), quiet(700)].concat()).len(), 0, "{hertz} Hz at {level}");
        }
    }
}

#[test]
fn typing_begins_no_utterance() {
    let keys: Vec<_> = (0..40).flat_map(|key| [noise(12 + key % 9, 9000.0, 0.5), quiet(30 + key * 37 % 120)]).collect();
    assert_eq!(edges(&keys.concat()).len(), 0);
}

#[test]
fn frames_do_not_depend_on_how_the_sound_is_cut() {
    let sound = [quiet(300), noise(700, 8000.0, 0.9)].concat();
    for size in [1, 255, 320, 4097] {
        let mut detector = Detector::default();
        let frames: Vec<_> = sound.chunks(size).flat_map(|piece| detector.push(piece)).collect();
        assert!(frames == Detector::default().push(&sound), "pieces of {size}");
    }
}
