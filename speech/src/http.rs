//! What every HTTP request of this crate has in common.

use std::{sync::Arc, time::Duration};

use ureq::{
    Agent,
    config::ConfigBuilder,
    tls::{RootCerts, TlsConfig},
    typestate::AgentScope,
};

/// `patience` is the longest that any phase of a request may take.
#[allow(deprecated, reason = "ring lacks only post-quantum key exchange")]
pub fn client(patience: Duration) -> ConfigBuilder<AgentScope> {
    // The system's trust store, because bundled roots fail behind company proxies.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .timeout_resolve(Some(patience))
        .timeout_connect(Some(patience))
        .timeout_send_body(Some(patience))
        .timeout_recv_response(Some(patience))
        .timeout_recv_body(Some(patience))
}
