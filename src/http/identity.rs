//! The signed cookie that makes each browser its own owner.

use axum::http::{HeaderMap, HeaderValue, header};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use cookie::{Cookie, SameSite, time::Duration};
use hmac::{Hmac, Mac};
use qwenaudio_config::Secret;
use qwenaudio_protocol::ids::OwnerId;
use sha2::Sha256;

const NAME: &str = "qwen_audio_agent_identity";

fn signature(owner: &str, secret: &Secret) -> Hmac<Sha256> {
    Hmac::new_from_slice(secret.expose().as_bytes()).expect("HMAC takes a key of any length").chain_update(owner)
}

fn verify(cookie: &Cookie, secret: &Secret) -> Option<OwnerId> {
    let (owner, signed) = cookie.value().rsplit_once('.').filter(|_| cookie.name() == NAME)?;
    signature(owner, secret).verify_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed).ok()?).ok()?;
    Some(owner.into())
}

/// The request's owner. One that has no valid cookie is a new owner, and gets a cookie to set.
pub fn identify(headers: &HeaderMap, secret: &Secret) -> (OwnerId, Option<HeaderValue>) {
    let lines = headers.get_all(header::COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    if let Some(owner) = lines.flat_map(Cookie::split_parse).flatten().find_map(|cookie| verify(&cookie, secret)) {
        return (owner, None);
    }
    let owner = format!("user_{}", uuid::Uuid::new_v4());
    let signed = BASE64_URL_SAFE_NO_PAD.encode(signature(&owner, secret).finalize().into_bytes());
    let cookie = Cookie::build((NAME, format!("{owner}.{signed}")))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Strict)
        .max_age(Duration::days(7))
        .secure(headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https"));
    (owner.into(), cookie.to_string().try_into().ok())
}
