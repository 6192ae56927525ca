# Footnote on AWS. docs/deployment.md gives the steps.

terraform {
  required_version = ">= 1.7"
  required_providers {
    aws    = { source = "hashicorp/aws", version = "~> 6.0" }
    random = { source = "hashicorp/random", version = "~> 3.6" }
  }
}

provider "aws" {
  region = var.region
  default_tags {
    tags = { Application = var.name }
  }
}

data "aws_caller_identity" "this" {}
data "aws_partition" "this" {}

locals {
  has_workers  = var.workers > 0
  has_postgres = var.managed_postgres || local.has_workers
}

output "load_balancer" {
  description = "Point the domain at this name."
  value       = aws_lb.this.dns_name
}

output "repository" {
  description = "Push the image here."
  value       = aws_ecr_repository.this.repository_url
}

output "secrets_path" {
  description = "Put each secret here as a SecureString, named like its environment variable."
  value       = local.settings_path
}
