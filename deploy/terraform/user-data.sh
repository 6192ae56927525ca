#!/usr/bin/env bash
# A Terraform template, run once when an instance is first started. It holds no secret.
set -euo pipefail

apt-get update
apt-get --option DPkg::Lock::Timeout=600 install --yes docker.io jq
snap install aws-cli --classic

cat >/usr/local/bin/run-footnote <<'SCRIPT'
#!/usr/bin/env bash
set -euo pipefail
export AWS_DEFAULT_REGION=${region} DOCKER_CONFIG=/run/footnote PATH=$PATH:/snap/bin

aws ssm get-parameters-by-path --path ${settings_path} --with-decryption --output json |
    jq --raw-output '.Parameters[] | "\(.Name | split("/") | last)=\(.Value)"' >/run/footnote/env
image=$(sed -n 's/^FOOTNOTE_IMAGE=//p' /run/footnote/env)
aws ecr get-login-password | docker login --username AWS --password-stdin "$(dirname "$image")"
docker rm --force footnote 2>/dev/null || true

# On the host's network, the container reaches the instance's role with a hop limit of 1.
exec docker run --name footnote --rm --init --pull always --network host --log-driver none \
    --cap-drop ALL --security-opt no-new-privileges \
    --env-file /run/footnote/env --volume footnote:/data "$image" "$@"
SCRIPT
chmod +x /usr/local/bin/run-footnote

cat >/etc/systemd/system/footnote.service <<'UNIT'
[Unit]
Description=Footnote
Requires=docker.service
Wants=network-online.target
After=docker.service network-online.target

[Service]
ExecStart=/usr/local/bin/run-footnote ${command}
ExecStop=-/usr/bin/docker stop --time 300 footnote
TimeoutStopSec=330
RuntimeDirectory=footnote
RuntimeDirectoryMode=0700
Restart=always
RestartSec=15

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable --now footnote
