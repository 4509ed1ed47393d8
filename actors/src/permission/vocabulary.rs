//! The words that bear on consent, in English and Chinese. Case, apostrophes and punctuation do not count.

/// Refusing, or putting it off.
#[rustfmt::skip]
pub const REFUSALS: &[&str] = &[
    "no", "not", "nope", "nah", "never", "negative", "don't", "can't", "cannot", "won't", "shouldn't", "wouldn't",
    "mustn't", "didn't", "isn't", "stop", "wait", "hold on", "hold off", "hang on", "cancel", "abort", "deny",
    "denied", "reject", "refuse", "decline", "skip", "leave it", "forget it", "later", "maybe", "unless", "instead",
    "不", "别", "没", "否", "勿", "甭", "停", "拒绝", "取消", "禁止", "算了", "等等", "等一下", "等下", "等会", "稍等",
    "慢着", "再说", "也许",
];

/// Phrases that hold a refusing word and refuse nothing.
#[rustfmt::skip]
pub const IDIOMS: &[&str] = &[
    "no problem", "not a problem", "no worries", "no objection", "no objections", "why not", "don't mind",
    "don't worry", "don't stop", "don't wait",
    "没问题", "没有问题", "没关系", "没事", "没错", "没意见", "不错", "不介意", "为什么不",
];

/// Asking not to be asked. These refuse nothing either, and they are standing words.
#[rustfmt::skip]
pub const STOP_ASKING: &[&str] = &[
    "stop asking", "quit asking", "don't ask", "do not ask", "never ask", "no need to ask", "don't need to ask",
    "do not need to ask", "don't have to ask", "do not have to ask", "without asking",
    "不用问", "不用再问", "不要问", "不要再问", "不必问", "不必再问", "不需要问", "别问", "别再问", "不用确认", "不用再确认",
];

#[rustfmt::skip]
pub const STANDING: &[&str] = &[
    "always", "from now on", "every time", "to all", "allow all", "allow everything", "approve everything",
    "以后都", "今后都", "之后都", "每次都", "总是", "始终", "一律", "一直允许", "全部允许",
];

/// Words that take standing words back: "always ask me", "this time".
#[rustfmt::skip]
pub const NOT_STANDING: &[&str] = &[
    "ask", "check", "confirm", "once", "this time", "this one", "for now", "as always", "except", "but",
    "问", "确认", "这次", "这一次", "一次", "除了", "但",
];

/// Particles that make a question even where a recogniser writes no question mark.
pub const QUESTION_PARTICLES: &[&str] = &["吗", "什么"];
