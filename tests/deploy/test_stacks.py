"""Synthesizes the CDK app, with no credentials and no look-up, and reads its templates."""

import json
import os
import re
import shutil
import sys

import pytest

from tests.conftest import require
from tests.deploy.files import DEPLOY, output

pytestmark = pytest.mark.slow


def flat(value):
    """With each reference as its logical id, without the hash, in angle brackets."""
    match value:
        case {"Fn::Join": [between, parts]}:
            return between.join(map(flat, parts))
        case {"Ref": name} | {"Fn::GetAtt": [name, _]}:
            return f"<{re.sub('[0-9A-F]{8}$', '', name)}>"
        case dict():
            return {key: flat(each) for key, each in value.items()}
        case list():
            return [flat(each) for each in value]
    return value


@pytest.fixture(scope="module")
def assembly(tmp_path_factory):
    require("node")
    folder, app = tmp_path_factory.mktemp("cdk"), json.loads((DEPLOY / "aws/cdk.json").read_text())
    environment = {
        "PATH": os.path.dirname(shutil.which("node")),
        "HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
        "CDK_OUTDIR": str(folder),
        "CDK_CONTEXT_JSON": json.dumps(app["context"] | {"snapshot:dev": "snap-0123"}),
    }
    output(sys.executable, *app["app"].split()[1:], cwd=DEPLOY / "aws", env=environment)
    assert "missing" not in json.loads((folder / "manifest.json").read_text())
    return folder


@pytest.mark.parametrize("stage", ["dev", "prod"])
def test_a_stack(assembly, stage):
    resources = flat(json.loads((assembly / f"pullwright-{stage}.template.json").read_text())["Resources"])

    def each(kind, prefix=""):
        return [r["Properties"] for n, r in resources.items() if r["Type"].endswith(kind) and n.startswith(prefix)]

    def one(kind, prefix=""):
        (found,) = each(kind, prefix)
        return found

    def rights(role):
        assert "ManagedPolicyArns" not in one("IAM::Role", role)
        text = json.dumps(one("IAM::Policy", role)["PolicyDocument"]["Statement"])
        statements = json.loads(re.sub(r"arn:<AWS::Partition>:\w+:<AWS::Region>:<AWS::AccountId>:", "", text))
        return [(s["Action"], s["Resource"], *s.get("Condition", {}).values()) for s in statements]

    disk = {"dev": "<Datasnap0123>", "prod": "<Data>"}[stage]
    assert rights("MachineRole") == [
        (["ssm:UpdateInstanceInformation", "ssmmessages:*", "ec2messages:*"], "*"),
        ("secretsmanager:GetSecretValue", "<Settings>"),
        ("s3:GetObject", "<Releases>/releases/*"),
        ("s3:ListBucket", "<Releases>", {"s3:prefix": "releases/*"}),
        ("ec2:AttachVolume", f"volume/{disk}"),
        ("ec2:AttachVolume", "instance/*", {"aws:ResourceTag/pullwright": stage}),
    ]
    assert rights("Deployer") == [
        ("s3:PutObject", "<Releases>/releases/*"),
        ("ssm:SendCommand", "document/<Rollout>"),
        ("ssm:SendCommand", "instance/*", {"ssm:resourceTag/pullwright": stage}),
        (["ssm:ListCommands", "ssm:ListCommandInvocations"], "*"),
    ]
    (trust,) = one("IAM::Role", "Deployer")["AssumeRolePolicyDocument"]["Statement"]
    assert list(trust["Condition"]["StringEquals"].values()) == [
        "sts.amazonaws.com",
        f"repo:<Repository>:environment:{stage}",
    ]

    machine, group = one("LaunchTemplate")["LaunchTemplateData"], one("AutoScalingGroup")
    assert re.match(r"\w+\dg\.", machine["InstanceType"]) and "arm64" in machine["ImageId"]
    assert machine["MetadataOptions"] == {"HttpPutResponseHopLimit": 1, "HttpTokens": "required"}
    assert (group["MaxSize"], group.get("HealthCheckType", "EC2")) == ("1", "EC2")
    assert {"Key": "pullwright", "PropagateAtLaunch": True, "Value": stage} in group["Tags"]
    (subnet,) = group["VPCZoneIdentifier"]
    assert not (network := one("EC2::Subnet", subnet.strip("<>")))["MapPublicIpOnLaunch"]
    boot = machine["UserData"]["Fn::Base64"]
    assert len(boot) < 15_000 and f"VOLUME={disk}" in boot
    output("shellcheck", "-", input=re.sub(r"<[A-Z][\w:]+>", "x", boot))

    volume = one("EC2::Volume")
    assert (volume["AvailabilityZone"], volume["Encrypted"]) == (network["AvailabilityZone"], True)
    assert volume.get("SnapshotId") == {"dev": "snap-0123", "prod": None}[stage]
    assert one("BackupSelection")["BackupSelection"]["Resources"][0].endswith(f"volume/{disk}")
    kept = {each["Type"].rpartition(":")[2] for each in resources.values() if each.get("DeletionPolicy") == "Retain"}
    assert kept == {"Volume", "Bucket", "Secret", "BackupVault"}
    assert all(one("S3::Bucket")["PublicAccessBlockConfiguration"].values())
    # Any change here makes CloudFormation overwrite the settings of every deployment.
    assert one("SecretsManager::Secret") == {
        "GenerateSecretString": {
            "ExcludePunctuation": True,
            "GenerateStringKey": "PULLWRIGHT_API_TOKEN",
            "SecretStringTemplate": "{}",
        }
    }

    site, target, door = (DEPLOY / "nginx/balanced.conf").read_text(), one("TargetGroup"), one("SecurityGroupIngress")
    assert f"listen {target['Port']} " in site and target["HealthCheckPath"] == "/ready"
    assert (door["FromPort"], door["SourceSecurityGroupId"]) == (target["Port"], "<BalancerSecurityGroup>")
    assert "SecurityGroupIngress" not in one("EC2::SecurityGroup", "MachineGroup")
    attributes = {pair["Key"]: pair["Value"] for pair in one("::LoadBalancer")["LoadBalancerAttributes"]}
    assert 15 < int(attributes["idle_timeout.timeout_seconds"]) < int(re.search(r"keepalive_timeout (\d+)", site)[1])
    listeners = {listener["Port"]: listener["DefaultActions"][0]["Type"] for listener in each("::Listener")}
    assert listeners == {80: "redirect", 443: "forward"}

    document = one("SSM::Document")
    pattern = document["Content"]["parameters"]["Release"]["allowedPattern"]
    assert document["Name"] == f"pullwright-{stage}-rollout"
    assert [bool(re.search(pattern, name)) for name in ("7.1-abc", "a'; id", "../a")] == [True, False, False]
