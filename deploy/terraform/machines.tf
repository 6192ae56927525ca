# The app's instance, any workers, and the one role that they share.

locals {
  arn      = "arn:${data.aws_partition.this.partition}"
  commands = merge({ app = "serve --host 0.0.0.0 --no-browser" }, { for n in range(var.workers) : "worker-${n + 1}" => "worker" })
  grants = concat(
    [
      { Action = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"], Resource = "${aws_s3_bucket.files.arn}/files/*" },
      { Action = ["s3:ListBucket"], Resource = aws_s3_bucket.files.arn },
      { Action = ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"], Resource = aws_ecr_repository.this.arn },
      { Action = ["ecr:GetAuthorizationToken"], Resource = "*" }, # This action names no resource.
      {
        Action   = ["ssm:GetParametersByPath"]
        Resource = "${local.arn}:ssm:${var.region}:${data.aws_caller_identity.this.account_id}:parameter${local.settings_path}"
      },
      { # A shell through Session Manager, in place of SSH. AWS's own policy for it could read every parameter.
        Action = [
          "ssm:UpdateInstanceInformation",
          "ssmmessages:CreateControlChannel",
          "ssmmessages:CreateDataChannel",
          "ssmmessages:OpenControlChannel",
          "ssmmessages:OpenDataChannel",
        ]
        Resource = "*"
      },
    ],
    var.dataset == null ? [] : [
      { Action = ["s3:GetObject"], Resource = "${local.arn}:s3:::${var.dataset.bucket}/${var.dataset.key}" },
    ],
  )
}

resource "aws_iam_role" "this" {
  name_prefix = "${var.name}-"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "this" {
  role = aws_iam_role.this.id
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for grant in local.grants : merge(grant, { Effect = "Allow" })]
  })
}

resource "aws_iam_instance_profile" "this" {
  name_prefix = "${var.name}-"
  role        = aws_iam_role.this.name
}

# Ubuntu's kernel has Landlock switched on, which the sandbox needs.
data "aws_ssm_parameter" "ubuntu" {
  name = "/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id"
}

resource "aws_instance" "machines" {
  for_each               = local.commands
  ami                    = data.aws_ssm_parameter.ubuntu.insecure_value
  instance_type          = var.instance_type
  subnet_id              = aws_subnet.private[0].id
  vpc_security_group_ids = [aws_security_group.machines.id]
  iam_instance_profile   = aws_iam_instance_profile.this.name
  tags                   = { Name = "${var.name}-${each.key}" }
  user_data = templatefile("${path.module}/user-data.sh", {
    command = each.value, region = var.region, settings_path = local.settings_path
  })

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  root_block_device {
    volume_size           = var.disk_gb
    volume_type           = "gp3"
    encrypted             = true
    delete_on_termination = each.key != "app" # Without Postgres, the conversations are on it.
  }

  lifecycle {
    ignore_changes = [ami] # A newer Ubuntu image must not replace the instance.
  }
  depends_on = [aws_route_table_association.private, aws_iam_role_policy.this, aws_ssm_parameter.settings]
}
