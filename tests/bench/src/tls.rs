//! A certificate authority for one run, and TLS in front of a plain server.

use std::{
    fs, io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use anyhow::{Context, Result};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tempfile::TempDir;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use crate::command::run;

const OWN_ROOT: &str = "root.pem";
const ALL_ROOTS: &str = "roots.pem";

pub struct Authority {
    pub system_roots: usize,
    directory: TempDir,
    acceptor: TlsAcceptor,
}

impl Authority {
    /// With RSA keys of 2,048 bits, as AWS's endpoints have.
    pub fn create(system_roots: &Path) -> Result<Self> {
        let directory = TempDir::new()?;
        let issue = |arguments: &str| {
            let arguments = format!("req -x509 -newkey rsa:2048 -nodes -days 1 {arguments}");
            run(Command::new("openssl").args(arguments.split(' ')).current_dir(&directory))
        };
        issue("-subj /CN=root -keyout root.key -out root.pem -addext keyUsage=keyCertSign")?;
        issue(
            "-subj /CN=server -keyout server.key -out server.pem -CA root.pem -CAkey root.key \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
        )?;
        let file = |name| directory.path().join(name);
        let system = fs::read_to_string(system_roots).with_context(|| {
            format!("cannot read {}; see --system-roots", system_roots.display())
        })?;
        fs::write(file(ALL_ROOTS), fs::read_to_string(file(OWN_ROOT))? + &system)?;
        #[expect(deprecated, reason = "ring is the workspace's one provider")]
        let provider = rustls::crypto::ring::default_provider();
        // reqwest wants one even for plain HTTP.
        provider.clone().install_default().ok();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(
                vec![CertificateDer::from_pem_file(file("server.pem"))?],
                PrivateKeyDer::from_pem_file(file("server.key"))?,
            )?;
        // Every server here has the same name, so a client would resume one's session with the next.
        config.send_tls13_tickets = 0;
        let system_roots = system.matches("BEGIN CERTIFICATE").count();
        Ok(Self { system_roots, directory, acceptor: Arc::new(config).into() })
    }

    pub fn own_root(&self) -> PathBuf {
        self.directory.path().join(OWN_ROOT)
    }

    /// This authority's and the system's.
    pub fn all_roots(&self) -> PathBuf {
        self.directory.path().join(ALL_ROOTS)
    }

    pub fn front(&self, server: SocketAddr, tasks: &mut JoinSet<()>) -> io::Result<SocketAddr> {
        let (listener, acceptor) = (listen()?, self.acceptor.clone());
        let address = listener.local_addr()?;
        tasks.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let handshake = acceptor.accept(client);
                tokio::spawn(async move {
                    let (mut client, mut server) =
                        (handshake.await?, TcpStream::connect(server).await?);
                    server.set_nodelay(true)?;
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        });
        Ok(address)
    }
}

/// A free loopback port, whose connections inherit `TCP_NODELAY`.
pub fn listen() -> io::Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.set_nodelay(true)?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    socket.listen(1024)
}
