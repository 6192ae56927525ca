# Evaluates the whole configuration against a mock of AWS. Nothing is contacted.

mock_provider "aws" {
  mock_data "aws_availability_zones" {
    defaults = { names = ["eu-west-1a", "eu-west-1b"] }
  }
  mock_resource "aws_lb" {
    defaults = { arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:loadbalancer/app/footnote/1" }
  }
  mock_resource "aws_lb_target_group" {
    defaults = { arn = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/footnote/1" }
  }
}

variables {
  region          = "eu-west-1"
  trusted_cidrs   = ["203.0.113.0/24"]
  domain          = "footnote.example.com"
  certificate_arn = "arn:aws:acm:eu-west-1:111122223333:certificate/1"
}

run "the_whole_internet_is_not_a_trusted_range" {
  command = plan
  variables {
    trusted_cidrs = ["0.0.0.0/0"]
  }
  expect_failures = [var.trusted_cidrs]
}

run "one_instance_by_default" {
  command = plan
  assert {
    condition     = keys(aws_instance.machines) == ["app"] && length(aws_db_instance.this) == 0
    error_message = "The default must be the app alone."
  }
}

run "workers_bring_postgres_and_redis" {
  command = plan
  variables {
    workers = 2
    dataset = { bucket = "reports", key = "sales.csv" }
  }
  assert {
    condition = length(setsubtract(
      ["FOOTNOTE_DATABASE_URL", "FOOTNOTE_BROKER_URL", "DATA_FILE_KEY"], keys(aws_ssm_parameter.settings)
    )) == 0
    error_message = "The workers would not find their services."
  }
}

run "no_secret_is_in_user_data" {
  variables {
    workers = 1
  }
  assert {
    condition = !anytrue([
      for pair in setproduct(values(aws_instance.machines)[*].user_data, values(random_password.this)[*].result) :
      strcontains(pair[0], pair[1])
    ])
    error_message = "A password is in user data."
  }
}
