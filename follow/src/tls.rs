//! Which certificate authorities a host trusts.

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
            return Err("`trust_certificates` was given no certificate in PEM form".to_owned());
        }
    }
    Ok(TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots)).build())
}
