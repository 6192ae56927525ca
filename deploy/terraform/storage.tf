# The bucket, the image's repository, and optionally Postgres and Redis. All are private and encrypted.

resource "aws_s3_bucket" "files" {
  bucket_prefix = "${var.name}-"
}

resource "aws_s3_bucket_public_access_block" "files" {
  bucket                  = aws_s3_bucket.files.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_server_side_encryption_configuration" "files" {
  bucket = aws_s3_bucket.files.id
  rule {
    bucket_key_enabled = true
    apply_server_side_encryption_by_default {
      sse_algorithm = "aws:kms"
    }
  }
}

resource "aws_s3_bucket_policy" "only_tls" {
  bucket = aws_s3_bucket.files.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Principal = "*"
      Action    = "s3:*"
      Resource  = [aws_s3_bucket.files.arn, "${aws_s3_bucket.files.arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
  depends_on = [aws_s3_bucket_public_access_block.files]
}

resource "aws_ecr_repository" "this" {
  name = var.name
}

resource "aws_security_group" "stores" {
  vpc_id = aws_vpc.this.id
  dynamic "ingress" {
    for_each = [5432, 6379]
    content {
      protocol        = "tcp"
      from_port       = ingress.value
      to_port         = ingress.value
      security_groups = [aws_security_group.machines.id]
    }
  }
}

resource "random_password" "this" {
  for_each = toset(["postgres", "redis", "cookies"])
  length   = 48
  special  = false
}

resource "aws_db_subnet_group" "this" {
  count      = local.has_postgres ? 1 : 0
  subnet_ids = aws_subnet.private[*].id
}

resource "aws_db_instance" "this" {
  count                     = local.has_postgres ? 1 : 0
  identifier                = var.name
  engine                    = "postgres"
  engine_version            = "17"
  instance_class            = "db.t4g.medium"
  allocated_storage         = 20
  max_allocated_storage     = 200
  storage_encrypted         = true
  db_name                   = "footnote"
  username                  = "footnote"
  password                  = random_password.this["postgres"].result
  db_subnet_group_name      = aws_db_subnet_group.this[0].name
  vpc_security_group_ids    = [aws_security_group.stores.id]
  backup_retention_period   = 7
  deletion_protection       = true
  final_snapshot_identifier = "${var.name}-final"
}

resource "aws_elasticache_subnet_group" "this" {
  count      = local.has_workers ? 1 : 0
  name       = var.name
  subnet_ids = aws_subnet.private[*].id
}

resource "aws_elasticache_replication_group" "this" {
  count                      = local.has_workers ? 1 : 0
  replication_group_id       = var.name
  description                = "The ids of runs that wait for a worker"
  engine                     = "redis"
  node_type                  = "cache.t4g.micro"
  at_rest_encryption_enabled = true
  transit_encryption_enabled = true
  auth_token                 = random_password.this["redis"].result
  subnet_group_name          = aws_elasticache_subnet_group.this[0].name
  security_group_ids         = [aws_security_group.stores.id]
}
