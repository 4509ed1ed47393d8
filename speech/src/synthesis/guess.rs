//! A pronunciation for words that the dictionary lacks, in misaki's symbols. It may be wrong, but never silent.

/// Developers' words that the dictionary and the guesses below both get wrong.
const JARGON: &str = "api ˌApˌiːˈI  async Asˈɪŋk  auth ˈɔːθ  cli sˌiːˌɛlˈI  config kˈɒnfɪɡ  env ˈɛnv  \
    eslint ˌiːˌɛslˈɪnt  github ɡˈɪthʌb  json ʤˈAsən  kubectl kjˈuːbkəntɹˌQl  kubernetes kˌuːbənˈɛtiːz  \
    localhost lˈQkəlhˌQst  mutex mjˈuːtɛks  nginx ˌɛnʤɪnˈɛks  oauth ˈQˌɔːθ  postgres pˈQstɡɹɛs  py pˈI  \
    pytest pˈItɛst  readme ɹˈiːdmiː  regex ɹˈɛʤɛks  serde sˈɜːdi  sqlite ˌɛskjˌuːlˈIt  src sˈɔːs  \
    stderr stˈandədˈɛɹə  stdin stˈandədˈɪn  stdout stˈandədˈWt  sudo sˈuːduː  todo tədˈuː  tokio tˈQkiQ  \
    toml tˈɒməl  ui jˌuːˈI  url jˌuːˌɑːɹˈɛl  yaml jˈaməl  yml jˈaməl";

const LETTER_NAMES: &str = "ˈA bˈiː sˈiː dˈiː ˈiː ˈɛf ʤˈiː ˈAʧ ˈI ʤˈA kˈA ˈɛl ˈɛm ˈɛn ˈQ pˈiː kjˈuː ˈɑː ˈɛs tˈiː \
    jˈuː vˈiː dˈʌbəljuː ˈɛks wˈI zˈɛd";

/// The usual sounds of spellings, longest first. `$` is the end of the word.
const SPELLINGS: &str = "tion ʃən  sion ʒən  igh I  tch ʧ  ee iː  ea iː  oo uː  ou W  ow Q  oa Q  oi Y  oy Y  ai A  \
    ay A  au ɔː  aw ɔː  ar ɑː  er ə  ir ɜː  or ɔː  ur ɜː  ch ʧ  sh ʃ  th θ  ph f  ck k  ng ŋ  qu kw  wh w  ce sɛ  \
    ci sɪ  a$ ə  e$ i  i$ i  o$ Q  u$ uː  y$ i  ya ja  ye jɛ  yo jQ  yu juː  c k  e ɛ  g ɡ  i ɪ  j ʤ  o ɒ  q k  \
    r ɹ  u ʌ  x ks  y ɪ";

const VOWEL_LETTERS: [char; 6] = ['a', 'e', 'i', 'o', 'u', 'y'];
const VOWEL_SOUNDS: &str = "AIQWYaiuɑɒɔəɛɜɪʌ";
/// Shorter dictionary words turn up inside other words by chance.
const MIN_PART_LETTERS: usize = 3;

fn pairs(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.split("  ").filter_map(|pair| pair.split_once(' '))
}

pub fn jargon(word: &str) -> Option<&'static str> {
    pairs(JARGON).find(|(known, _)| known.eq_ignore_ascii_case(word)).map(|(_, phonemes)| phonemes)
}

/// Tries the word as letters, as two known words, and last by the rules of spelling.
pub fn pronounce(word: &str, dictionary: impl Fn(&str) -> Option<String>) -> String {
    let word: String = word.chars().filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()).collect();
    if word.len() <= 2 || !word.contains(VOWEL_LETTERS) {
        return by_letters(&word);
    }
    let known = |part: &str| jargon(part).map(String::from).or_else(|| dictionary(part));
    let compound = (MIN_PART_LETTERS..=word.len().saturating_sub(MIN_PART_LETTERS)).rev().find_map(|cut| {
        let (head, tail) = word.split_at(cut);
        Some(known(head)? + &known(tail)?.replace('ˈ', "ˌ"))
    });
    let plural = || Some(known(word.strip_suffix('s')?)? + "z");
    plural().or(compound).unwrap_or_else(|| by_spelling(&word))
}

fn by_letters(word: &str) -> String {
    let names: String =
        word.bytes().filter_map(|letter| LETTER_NAMES.split(' ').nth(usize::from(letter - b'a'))).collect();
    names.replacen('ˈ', "ˌ", word.len().saturating_sub(1))
}

fn by_spelling(word: &str) -> String {
    let mut letters: Vec<char> = word.chars().collect();
    letters.dedup_by(|a, b| a == b && !VOWEL_LETTERS.contains(a));
    let marked = String::from_iter(letters) + "$";
    let mut rest = marked.as_str();
    let mut sounds = String::new();
    while rest.len() > 1 {
        let own_sound = (&rest[..1], &rest[..1]);
        let (spelling, sound) = pairs(SPELLINGS).find(|(spelling, _)| rest.starts_with(spelling)).unwrap_or(own_sound);
        sounds.push_str(sound);
        rest = &rest[spelling.len()..];
    }
    if let Some(first_vowel) = sounds.find(|sound| VOWEL_SOUNDS.contains(sound)) {
        sounds.insert(first_vowel, 'ˈ');
    }
    sounds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_unknown_word_has_its_guess() {
        let dictionary = |word: &str| (word == "web").then(|| "wˈɛb".to_owned());
        for (word, phonemes) in
            [("rs", "ˌɑːˈɛs"), ("webconfig", "wˈɛbkˌɒnfɪɡ"), ("configs", "kˈɒnfɪɡz"), ("Zorblatto", "zˈɔːblatQ")]
        {
            assert_eq!(pronounce(word, dictionary), phonemes);
        }
    }
}
