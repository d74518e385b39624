//! Which certificate authorities a host trusts.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig, parse_pem};

/// Trusts the system's authorities, and those in each of the `bundles` of PEM.
pub fn config(bundles: &[Vec<u8>]) -> Result<TlsConfig, String> {
    let system = rustls_native_certs::load_native_certs().certs;
    let mut roots: Vec<_> =
        system.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    for bundle in bundles {
        let known = roots.len();
        for item in parse_pem(bundle) {
            let item = item.map_err(|error| format!("cannot read a certificate: {error}"))?;
            if let PemItem::Certificate(certificate) = item {
                roots.push(certificate);
            }
        }
        if roots.len() == known {
            return Err("the authorities to trust hold no certificate in PEM form".to_owned());
        }
    }
    // A host that wants post-quantum key exchange installs a provider that has it, as with any user of rustls.
    #[allow(deprecated, reason = "aws-lc, which has that, takes minutes to build")]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().map_or_else(ring, Arc::clone);
    let config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
    Ok(config.root_certs(RootCerts::new_with_certs(&roots)).build())
}
