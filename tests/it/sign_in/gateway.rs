//! A proxy that inspects TLS with a private CA. Whatever host is asked for, it connects to the fake on loopback.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

pub struct Gateway {
    pub address: SocketAddr,
    pub ca: CertifiedIssuer<'static, KeyPair>,
    /// The host of each request that reached the proxy.
    pub hosts: Mutex<Vec<String>>,
    /// When set, certificates name this host and not the one asked for.
    pub impostor: Mutex<Option<String>>,
    login: Option<String>,
    upstream: SocketAddr,
}

impl Gateway {
    /// `login` is the `user:password` that it demands, if any.
    pub async fn start(upstream: SocketAddr, login: Option<&str>) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut ca = CertificateParams::default();
        ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca.distinguished_name.push(DnType::CommonName, "Fabrikam inspection root");
        let gateway = Arc::new(Self {
            address: listener.local_addr().unwrap(),
            ca: CertifiedIssuer::self_signed(ca, KeyPair::generate().unwrap()).unwrap(),
            hosts: Mutex::default(),
            impostor: Mutex::default(),
            login: login.map(|login| format!("Basic {}", BASE64_STANDARD.encode(login))),
            upstream,
        });
        let shared = gateway.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(shared.clone().tunnel(client));
            }
        });
        gateway
    }

    async fn tunnel(self: Arc<Self>, client: TcpStream) -> std::io::Result<()> {
        let mut client = BufReader::new(client);
        let mut head = String::new();
        while client.read_line(&mut head).await? > "\r\n".len() {}
        let host = head.split([' ', ':']).nth(1).unwrap().to_owned();
        self.hosts.lock().unwrap().push(host.clone());
        if self.login.as_ref().is_some_and(|login| !head.contains(login)) {
            return client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n").await;
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        let name = self.impostor.lock().unwrap().clone().unwrap_or(host);
        let mut inside = self.acceptor_for(name).accept(client).await?;
        tokio::io::copy_bidirectional(&mut inside, &mut TcpStream::connect(self.upstream).await?).await.map(drop)
    }

    fn acceptor_for(&self, host: String) -> TlsAcceptor {
        let key = KeyPair::generate().unwrap();
        let mut leaf = CertificateParams::new([host]).unwrap();
        leaf.extended_key_usages.push(ExtendedKeyUsagePurpose::ServerAuth);
        let chain = vec![leaf.signed_by(&key, &self.ca).unwrap().der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        Arc::new(
            builder
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(chain, key)
                .unwrap(),
        )
        .into()
    }
}
