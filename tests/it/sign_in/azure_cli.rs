//! Tokens from a stand-in for `az`.

use dvdelta::auth::{AuthError, Credential, Method};
use dvdelta::problem::Problem;
use secrecy::ExposeSecret;

use super::fake_entra::TENANT;
use super::rig::Rig;

/// Prints the files `out` and `err` beside it, records its arguments, and fails if there is no `out`.
const WINDOWS: &str = "@echo %*> \"%~dp0args\"\r\n@type \"%~dp0err\" 1>&2\r\n@if not exist \"%~dp0out\" exit /b 1\r\n@type \"%~dp0out\"\r\n";
const UNIX: &str = "#!/bin/sh\ncd \"$(dirname \"$0\")\"\necho \"$@\" > args\ncat err >&2\ncat out 2> /dev/null\n";

async fn resume(rig: &Rig, stderr: &str) -> Result<Credential, AuthError> {
    rig.write("err", stderr);
    let program = if cfg!(windows) {
        rig.write("az.cmd", WINDOWS)
    } else {
        // Another process writes the program: a file that this one had open could be "busy" in a forked test.
        let source = rig.write("az.txt", UNIX);
        let program = rig.folder.path().join("az");
        assert!(std::process::Command::new("install").args([&source, &program]).status().unwrap().success());
        program
    };
    rig.authenticator().with_azure_cli(program).resume(&rig.profile(Method::AzureCli)).await
}

#[tokio::test]
async fn asks_for_the_environment_and_its_tenant_and_asks_again_on_expiry() {
    let rig = Rig::start().await;
    rig.write("out", r#"{"accessToken": "expired", "expires_on": 1000}"#);
    let credential = resume(&rig, "WARNING: an update is available").await.unwrap();
    rig.write("out", r#"{"accessToken": "fresh", "expiresOn": "2027-01-05 10:20:30.000000"}"#);
    assert_eq!(credential.token().await.unwrap().expose_secret(), "fresh");

    let arguments = std::fs::read_to_string(rig.folder.path().join("args")).unwrap().replace('"', "");
    assert_eq!(
        arguments.trim(),
        format!("account get-access-token --output json --resource {} --tenant {TENANT}", rig.fake.origin())
    );
}

#[tokio::test]
async fn its_failures_are_explained_without_its_tokens() {
    let rig = Rig::start().await;
    for (stderr, cause) in [
        ("ERROR: Please run 'az login' to setup account.".to_owned(), "signed out"),
        ("ERROR: AADSTS50076: Use MFA.\nRun az login".to_owned(), "Multi-factor"),
        (format!("ERROR: bad token {}", "eyJ0".repeat(100)), "bad token [hidden]"),
    ] {
        let problem = Problem::from(resume(&rig, &stderr).await.unwrap_err());
        assert!(problem.cause.contains(cause) && !problem.cause.contains("eyJ0"), "{problem}");
        assert!(problem.hint.contains(&format!("az login --tenant {TENANT}")));
    }
    let absent = rig.authenticator().with_azure_cli(rig.folder.path().join("absent"));
    assert!(matches!(absent.resume(&rig.profile(Method::AzureCli)).await, Err(AuthError::AzureCliMissing)));
}
