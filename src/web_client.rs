//! The HTTP client for an address that the user has configured.

use qwenaudio_config::mcp::is_loopback;
use reqwest::{Client, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::ConfigVerifierExt;
use url::Url;

/// Built away from the thread that carries audio, since it may read the system's certificates.
pub async fn new(url: &Url) -> Result<Client, String> {
    let url = url.clone();
    let built = tokio::task::spawn_blocking(move || build(&url)).await.unwrap_or_else(|error| Err(error.into()));
    built.map_err(|error| format!("The system's certificates cannot be read ({error}). Install ca-certificates."))
}

fn build(url: &Url) -> anyhow::Result<Client> {
    let tls = match url.scheme() {
        "https" => ClientConfig::with_platform_verifier()?,
        #[allow(deprecated, reason = "plain HTTP needs a configuration, and never uses it")]
        _ => ClientConfig::builder().with_root_certificates(RootCertStore::empty()).with_no_client_auth(),
    };
    // A redirect would take the user's words to an address that they never named.
    let builder = Client::builder().tls_backend_preconfigured(tls).redirect(redirect::Policy::none());
    Ok(if is_loopback(url) { builder.no_proxy() } else { builder }.build()?)
}
