"""The stacks `pullwright-dev` and `pullwright-prod`. They share nothing, and synthesis looks nothing up."""

from pathlib import Path

import aws_cdk as cdk
from aws_cdk import aws_autoscaling as autoscaling
from aws_cdk import aws_backup as backup
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_elasticloadbalancingv2 as elb
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_secretsmanager as secretsmanager
from aws_cdk import aws_ssm as ssm

HERE = Path(__file__).parent
UBUNTU = "/aws/service/canonical/ubuntu/server/24.04/stable/current/arm64/hvm/ebs-gp3/ami-id"
GITHUB = "token.actions.githubusercontent.com"
NGINX_PORT = 8080
RELEASES = "releases/*"
KEEP = cdk.RemovalPolicy.RETAIN


class Pullwright(cdk.Stack):
    def __init__(self, app: cdk.App, stage: str) -> None:
        super().__init__(app, f"pullwright-{stage}", termination_protection=stage == "prod")
        self.stage = stage
        self.vpc = ec2.Vpc(self, "Network", max_azs=2, nat_gateways=1)
        self.bucket = s3.Bucket(
            self,
            "Releases",
            block_public_access=s3.BlockPublicAccess.BLOCK_ALL,
            enforce_ssl=True,
            versioned=True,
            removal_policy=KEEP,
        )
        self.secret = secretsmanager.Secret(
            self,
            "Settings",
            # A change to these three arguments would overwrite all that the operator has stored.
            generate_secret_string=secretsmanager.SecretStringGenerator(
                secret_string_template="{}", generate_string_key="PULLWRIGHT_API_TOKEN", exclude_punctuation=True
            ),
            removal_policy=KEEP,
        )
        balancer = self._balancer(self._machine(self._disk()))
        outputs = {
            "Address": balancer.load_balancer_dns_name,
            "Bucket": self.bucket.bucket_name,
            "Role": self._deployer(self._document()).role_arn,
            "Secret": self.secret.secret_arn,
        }
        for name, value in outputs.items():
            cdk.CfnOutput(self, name, value=value)

    def _parameter(self, name: str, pattern: str, description: str) -> str:
        return cdk.CfnParameter(self, name, allowed_pattern=pattern, description=description).value_as_string

    def _disk(self) -> ec2.Volume:
        """The data has a volume of its own, which outlives each instance and the stack."""
        snapshot = self.node.try_get_context(f"snapshot:{self.stage}")
        disk = ec2.Volume(
            self,
            f"Data{snapshot or ''}",  # A volume's snapshot cannot be changed, so each makes a new volume.
            availability_zone=self.vpc.private_subnets[0].availability_zone,
            size=cdk.Size.gibibytes(int(self.node.get_context(f"gigabytes:{self.stage}"))),
            snapshot_id=snapshot,
            volume_type=ec2.EbsDeviceVolumeType.GP3,
            encrypted=True,
            removal_policy=KEEP,
        )
        plan = backup.BackupPlan.daily35_day_retention(self, "Backups")
        plan.add_selection("Data", resources=[backup.BackupResource.from_arn(self._ec2_arn("volume", disk.volume_id))])
        return disk

    def _machine(self, disk: ec2.Volume) -> autoscaling.AutoScalingGroup:
        """A group of one, which ends the old instance before it starts the next: only one can have the volume."""
        role = iam.Role(self, "MachineRole", assumed_by=iam.ServicePrincipal("ec2.amazonaws.com"))
        # Not AmazonSSMManagedInstanceCore, which also reads every parameter in the account.
        _allow(role, ["ssm:UpdateInstanceInformation", "ssmmessages:*", "ec2messages:*"], "*")
        _allow(role, ["secretsmanager:GetSecretValue"], self.secret.secret_arn)
        _allow(role, ["s3:GetObject"], self.bucket.arn_for_objects(RELEASES))
        _allow(role, ["s3:ListBucket"], self.bucket.bucket_arn, {"StringLike": {"s3:prefix": RELEASES}})
        _allow(role, ["ec2:AttachVolume"], self._ec2_arn("volume", disk.volume_id))
        _allow(role, ["ec2:AttachVolume"], self._ec2_arn("instance", "*"), self._ours("aws:ResourceTag"))

        domain = self._parameter("Domain", r"[a-z0-9.-]+", "The service's host name, as in agent.example.com")
        facts = (
            f"AWS_DEFAULT_REGION={self.region} BUCKET={self.bucket.bucket_name} SECRET={self.secret.secret_arn} "
            f"VOLUME={disk.volume_id} DOMAIN={domain}"
        )
        boot = ec2.UserData.for_linux()
        boot.add_commands(
            f"echo 'export {facts}' >/etc/default/pullwright",
            f"cat >/usr/local/sbin/pullwright-rollout <<'ROLLOUT'\n{(HERE / 'rollout').read_text()}ROLLOUT",
            "chmod 755 /usr/local/sbin/pullwright-rollout",
            (HERE / "boot").read_text(),
        )
        system = ec2.BlockDeviceVolume.ebs(40, encrypted=True, volume_type=ec2.EbsDeviceVolumeType.GP3)
        template = ec2.LaunchTemplate(
            self,
            "Template",
            instance_type=ec2.InstanceType(self.node.get_context(f"instance:{self.stage}")),
            machine_image=ec2.MachineImage.from_ssm_parameter(UBUNTU, os=ec2.OperatingSystemType.LINUX),
            block_devices=[ec2.BlockDevice(device_name="/dev/sda1", volume=system)],
            security_group=ec2.SecurityGroup(self, "MachineGroup", vpc=self.vpc),
            role=role,
            user_data=boot,
            require_imdsv2=True,
            http_put_response_hop_limit=1,
        )
        # The balancer's check does not end an instance: a failed release is rolled back on it.
        group = autoscaling.AutoScalingGroup(
            self,
            "Machine",
            vpc=self.vpc,
            vpc_subnets=ec2.SubnetSelection(subnets=self.vpc.private_subnets[:1]),
            launch_template=template,
            min_capacity=1,
            max_capacity=1,
            update_policy=autoscaling.UpdatePolicy.rolling_update(min_instances_in_service=0),
        )
        group.node.add_dependency(role, self.vpc.internet_connectivity_established)
        cdk.Tags.of(group).add("pullwright", self.stage)
        return group

    def _balancer(self, machine: autoscaling.AutoScalingGroup) -> elb.ApplicationLoadBalancer:
        balancer = elb.ApplicationLoadBalancer(
            self,
            "Balancer",
            vpc=self.vpc,
            internet_facing=True,
            idle_timeout=cdk.Duration.seconds(120),
            drop_invalid_header_fields=True,
        )
        balancer.add_redirect()
        certificate = self._parameter("Certificate", r"arn:.+", "The ARN of the domain's certificate in ACM")
        listener = balancer.add_listener(
            "Https",
            port=443,
            certificates=[elb.ListenerCertificate.from_arn(certificate)],
            ssl_policy=elb.SslPolicy.RECOMMENDED_TLS,
        )
        listener.add_targets(
            "Nginx",
            port=NGINX_PORT,
            targets=[machine],
            deregistration_delay=cdk.Duration.seconds(30),
            health_check=elb.HealthCheck(path="/ready", interval=cdk.Duration.seconds(10), healthy_threshold_count=2),
        )
        return balancer

    def _document(self) -> str:
        command = {"runCommand": ["/usr/local/sbin/pullwright-rollout '{{ Release }}'"], "timeoutSeconds": "3600"}
        document = ssm.CfnDocument(
            self,
            "Rollout",
            name=f"{self.stack_name}-rollout",
            document_type="Command",
            update_method="NewVersion",
            content={
                "schemaVersion": "2.2",
                "description": "Rolls out releases/RELEASE.tar.gz, and rolls back if it is not healthy.",
                "parameters": {"Release": {"type": "String", "allowedPattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$"}},
                "mainSteps": [{"action": "aws:runShellScript", "name": "rollout", "inputs": command}],
            },
        )
        return self.format_arn(service="ssm", resource="document", resource_name=document.ref)

    def _deployer(self, document: str) -> iam.Role:
        """For jobs in the GitHub environment of this stage's name, and no others."""
        repository = self._parameter(
            "Repository", r"[\w.@-]+/[\w.@-]+", "owner/name, or owner@id/name@id, as in GitHub's OIDC subject"
        )
        provider = self.format_arn(service="iam", region="", resource="oidc-provider", resource_name=GITHUB)
        claims = {f"{GITHUB}:aud": "sts.amazonaws.com", f"{GITHUB}:sub": f"repo:{repository}:environment:{self.stage}"}
        role = iam.Role(self, "Deployer", assumed_by=iam.WebIdentityPrincipal(provider, {"StringEquals": claims}))
        _allow(role, ["s3:PutObject"], self.bucket.arn_for_objects(RELEASES))
        _allow(role, ["ssm:SendCommand"], document)
        _allow(role, ["ssm:SendCommand"], self._ec2_arn("instance", "*"), self._ours("ssm:resourceTag"))
        _allow(role, ["ssm:ListCommands", "ssm:ListCommandInvocations"], "*")  # These take no resource.
        return role

    def _ec2_arn(self, kind: str, name: str) -> str:
        return self.format_arn(service="ec2", resource=kind, resource_name=name)

    def _ours(self, key: str) -> dict[str, object]:
        return {"StringEquals": {f"{key}/pullwright": self.stage}}


def _allow(role: iam.Role, actions: list[str], resource: str, conditions: dict[str, object] | None = None) -> None:
    role.add_to_policy(iam.PolicyStatement(actions=actions, resources=[resource], conditions=conditions))


if __name__ == "__main__":
    app = cdk.App()
    for stage in ("dev", "prod"):
        Pullwright(app, stage)
    app.synth()
