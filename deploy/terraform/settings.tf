# Every setting is an SSM parameter, which a machine reads each time its service starts. None is in user data.

locals {
  settings_path = "/${var.name}/env"
  settings = merge(
    {
      AWS_DEFAULT_REGION     = var.region
      FOOTNOTE_IMAGE         = "${aws_ecr_repository.this.repository_url}:${var.image_tag}"
      FOOTNOTE_PUBLIC_URL    = "https://${var.domain}"
      FOOTNOTE_FILES_URL     = "s3://${aws_s3_bucket.files.bucket}/files"
      FOOTNOTE_COOKIE_SECRET = random_password.this["cookies"].result
    },
    { for postgres in aws_db_instance.this : "FOOTNOTE_DATABASE_URL" => format(
      "postgresql://footnote:%s@%s/footnote?sslmode=require", random_password.this["postgres"].result, postgres.endpoint
    ) },
    { for redis in aws_elasticache_replication_group.this : "FOOTNOTE_BROKER_URL" => format(
      "rediss://:%s@%s:6379/0", random_password.this["redis"].result, redis.primary_endpoint_address
    ) },
    var.dataset == null ? {} : { DATA_BUCKET_NAME = var.dataset.bucket, DATA_FILE_KEY = var.dataset.key },
    var.settings,
  )
}

resource "aws_ssm_parameter" "settings" {
  for_each = local.settings
  name     = "${local.settings_path}/${each.key}"
  type     = "SecureString"
  value    = each.value
}
