//! The TLS set-up of every feature that connects to another service.

/// Makes ring the provider of cryptography, unless the application has chosen one, which then serves
/// us too.
pub(super) fn install_provider() {
    #[allow(deprecated, reason = "the other provider needs a far heavier C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
