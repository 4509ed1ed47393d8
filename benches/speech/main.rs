//! Measures the embedded voice. `cargo bench --bench speech -- speed` or `-- accuracy` runs one half.

mod accuracy;
mod baseline;
mod speakers;
mod speed;

use qwenaudio_speech::models::Cache;

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let cache = Cache::from_env()?;
    let halves = [("speed", speed::run as fn(&Cache) -> _), ("accuracy", accuracy::run)];
    let mut wanted = halves.into_iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name));
    wanted.try_for_each(|(_, run)| run(&cache))
}
