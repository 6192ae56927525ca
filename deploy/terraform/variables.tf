variable "region" {
  type = string
}

variable "trusted_cidrs" {
  description = "The only IPv4 ranges that can reach the server, such as an office's or a VPN's."
  type        = list(string)
  validation {
    condition = length(var.trusted_cidrs) > 0 && alltrue([
      for range in var.trusted_cidrs : can(cidrnetmask(range)) && try(tonumber(split("/", range)[1]) >= 8, false)
    ])
    error_message = "Give one or more ranges such as 203.0.113.0/24, none wider than /8."
  }
}

variable "domain" {
  description = "The name that people will type, such as footnote.example.com."
  type        = string
}

variable "certificate_arn" {
  description = "An ACM certificate for the domain."
  type        = string
}

variable "settings" {
  description = "Environment variables that are not secret, such as FOOTNOTE_OIDC_ISSUER."
  type        = map(string)
  default     = {}
  validation {
    condition     = !anytrue([for name in keys(var.settings) : can(regex("(_API_KEY|_SECRET|_API_TOKENS)$", name))])
    error_message = "Put secrets in SSM yourself, under the secrets_path output, so that they stay out of Terraform."
  }
}

variable "dataset" {
  description = "A default dataset, in a bucket of your own. The role may read this one object."
  type        = object({ bucket = string, key = string })
  default     = null
}

variable "workers" {
  description = "Worker instances. With any, Redis and Postgres are made too. With none, the app does the work."
  type        = number
  default     = 0
}

variable "managed_postgres" {
  description = "Keep conversations in RDS even with no workers, rather than on the app's disk."
  type        = bool
  default     = false
}

variable "name" {
  type    = string
  default = "footnote"
}

variable "image_tag" {
  type    = string
  default = "latest"
}

variable "instance_type" {
  description = "An x86-64 type."
  type        = string
  default     = "m7i.xlarge"
}

variable "disk_gb" {
  type    = number
  default = 100
}
