import pytest

from sess.base.secrets import find_secrets, mask_secrets, secret_values

# Split so that this file holds nothing that a scanner would take for a credential.
RANDOM = "Zq7xK2mP9vL4" + "nR8tW3yB6cD1fG5hJ0sA"
SECRETS = [
    ("", "ghp_" + "a1B2" * 9),
    ("key ", "sk-ant-" + "api03-" + "x9" * 20),
    ("", "AKIA" + "A1B2C3D4E5F6G7H8"),
    ("", "xoxb-" + "1234567890-abcdef"),
    ("postgres://u:", "pw", "@h/db"),
    ("redis://:", "p@ss", "@cache:6379"),
    ("Authorization: Bearer ", "abc.def-123456789"),
    ("DB_PASSWORD=", "hunter2", " make"),
    ('"api_key": "', "correct horse", '"'),
    ("the password is ", "hunter2hunter2"),
    ("deploy --token ", "abcd1234efgh"),
    *(("", prefix + RANDOM) for prefix in ("gsk_", "dop_v1_", "hvs.", "GOCSPX-")),
    *(
        (name, RANDOM, " now")
        for name in (
            "OPENAI_KEY=",
            "my token ",
            "api key:\n",
            "authorization: token ",
            "Cookie: id=",
            "?sig=",
        )
    ),
    *((name, "Tr0ub4dor") for name in ("DB_PASS=", "sshpass -p ", "**Password:** ", "token:   ")),
    ("the token is `", "Tr0ub4dor", "`"),
    ("<password>", "Tr0ub4dor", "</password>"),
    ('{\\"password\\": \\"', "correct horse", '\\"}'),
    ("postgres://u:", "p/w", "@h/db"),
    ("postgres://me@example.com:", "Tr0ub4dor", "@h/db"),
    *(
        ("password: ", value)
        for value in ("pa55w", "p@ss(w0rd)9", "Summer.2024!", "12345678", "supersecretpw")
    ),
    *(("password: ", value) for value in ("playstation", "minlength99", "validationhorse")),
    ("the password is ", "SUMMER-2024"),
    ("PASSWORD=", "Xy7&kLm92a", " make"),
    ("?password=", "Tr0ub4dor", "&ssl=1"),
    ("Server=h;Password=", "two words", ";"),
    *(
        (before, "Tr0ub4dor", after)
        for before, after in (
            ("The password for the staging db is ", "."),
            ("set the password to ", ""),
            ("password: “", "”"),
            ("password：", ""),
            ("password:\N{NO-BREAK SPACE}", ""),
            ("user: admin pass: ", ""),
            ("creds: admin:", ""),
            ("DB_PASSWORD_PROD=", ""),
            ("os.environ['API_KEY'] = '", "'"),
            ("define('DB_PASSWORD', '", "');"),
            ("- name: DB_PASSWORD\n  value: ", ""),
            ("| password | ", " |"),
            ("CREATE USER a IDENTIFIED BY '", "'"),
            ("curl -X POST \\\n  -u me:", " h"),
            ("mongosh -u me -p ", ""),
            ("me:", "@tcp(h:3306)/db"),
        )
    ),
    ("DB_PASSWORD=", "$ecr3tPass9"),
    ("client-key-data: ", "LS0tLS1CRUdJTiBS" * 4),
    ("run --password ", "swordfish"),
    ("api key ", "123e4567-e89b-42d3-a456-426614174000"),
    ('"auth": "', "dXNlcjpwYXNz" + "d29yZDEyMw==", '"'),
    ("one\\n", "ghp_" + "a1B2" * 9),
    *(("use ", prefix + RANDOM, " for now") for prefix in ("", "unheard_of_", "dp.st.prd.")),
    ("", "-----BEGIN PRIVATE " + f"KEY-----\n> {RANDOM}\n> {RANDOM}", "\n\n## State\n\nIt was cut short."),
    ("", "-----BEGIN RSA PRIVATE " + "KEY-----\nMIIEowIBAAKCAQEA\n-----END RSA PRIVATE KEY-----", " ok"),
]


def test_secrets_are_masked_once():
    for parts in SECRETS:
        masked = parts[0] + "[redacted]" + "".join(parts[2:])
        assert mask_secrets("".join(parts)) == mask_secrets(masked) == masked


ORDINARY = [
    "9fceb02d0ae598e95dc970b74767f19372d61af8",
    "the token is expired",
    "token = read_token()",
    "API_KEY=$OPENAI_KEY",
    *("PASSWORD=$db_password", "PASSWORD=$dbPassword", "PASSWORD=$PASS2/x", "TOKEN=${token}"),
    *("privateKey: Uint8Array", "the login can bypass OAuth2Proxy", "MAX_TOKEN=4096"),
    "max_tokens=4096",
    '{"cmd":"pwd","workdir":"/srv/app2"}',
    r"DB_PASSWORD=\[redacted\] and postgres://app:\[redacted\]@db/app",
    "the tests pass 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sort key=created_at, then the key tests/fixtures/v1/2026-03-01",
    "token == other_value1",
    f"public key {RANDOM}",
    "xai-client-wrapper-for-version-2",
    "https://example.com:8080/a@b",
    "task-runner-with-a-very-long-name-2",
    "git@example.com:o/r.git",
    "feature/sk-1234-add-login-page-redirect",
    "session key 123e4567-e89b-42d3-a456-426614174000",
    "login(token=token, password=args.password, api_key=settings.API_KEY)",
    "fetch(url, {credentials: 'include'})",
    "PWD=/home/dev/app",
    "Use Bearer authentication",
    "Fix the token: BUG-7k2f",
    *("password: required", "password: minlength", "password: min_length=8", "password=required"),
    *("Password: mismatch", "Fix password: whitespace", "password: validation", "password: maxlength"),
    "Rotated the secret on main: 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "Fixed the password for guests: `9fceb02`",
    "the --password option",
    "http://localhost:3000?email=a@example.com",
    "A key begins with -----BEGIN PRIVATE KEY----- something like that.",
    *("The token is base64-encoded", "The password is SHA256-hashed", "Switch the password to argon2id"),
    *("The signing key is RSA-2048", "Token: ERC-721 support", "The secret: kubernetes-secret-v2"),
    *("api_key=API_KEY, token=access_token", "FORCE_TOKEN=github", "Use Bearer ACCESS_TOKEN_HERE"),
    *("PWD=/app/backend", "password: 12-character minimum", "The user tests pass: test_login_2"),
    *("sk-learn-1-compat-layer-for-models", "Rename getHTTPSURLForOAuth2ClientIDAndSecret"),
    "shouldRetryUploadWhenS3ReturnsHttp503Error",
    *(f"{before}{RANDOM}" for before in ("sha512-", "https://example.com/d/", "dist/", "request id: ")),
]


def test_ordinary_text_is_not_masked():
    assert list(map(mask_secrets, ORDINARY)) == ORDINARY


def test_an_aws_secret_is_known_by_the_key_beside_it():
    assert (
        mask_secrets(f"{SECRETS[2][1]},wJalrXUtnFEMI/K7MDENG/bPxRfiCY0123456789") == "[redacted],[redacted]"
    )


def test_only_a_name_or_a_format_accuses_a_file():
    assert find_secrets(f"blob = '{RANDOM}'") == []
    assert [each.certain for each in find_secrets("xoxb-" + "your-bot-token")] == [False]


def test_a_stock_password_is_not_masked_in_other_texts():
    values = secret_values("the password is Tr0ub4dor, or use postgres://postgres:postgres@db")
    assert values == {"Tr0ub4dor"}


def test_a_lock_file_holds_no_secret():
    versions = '{"jsonwebtoken": "^9.0.2", "registry-auth-token": "5.0.1-beta.1"}'
    assert find_secrets(f"{versions}\na.py,sha256=r8_{RANDOM},12\nintegrity sha512-a+dapi{RANDOM}==") == []


@pytest.mark.parametrize("lead", ["bearer ", "password: ", "token=", "sk-"])
def test_a_long_run_is_masked_without_a_hang(lead):
    for unit in ("auth", "a/", "a_", "A_", "token=a1 "):
        assert mask_secrets(f"{lead}{unit * 20_000}+( {SECRETS[0][1]}").endswith(" [redacted]")
