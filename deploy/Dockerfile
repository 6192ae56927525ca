# From the top of the checkout: docker build --file deploy/Dockerfile --tag footnote .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/footnote && /opt/footnote/bin/pip install --no-cache-dir '.[team,databases]'

FROM python:3.11-slim-bookworm
# The sandbox needs libseccomp.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libseccomp2 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home footnote \
    && install --directory --owner footnote --mode 700 /data
COPY --from=build /opt/footnote /opt/footnote
ENV PATH=/opt/footnote/bin:$PATH FOOTNOTE_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/footnote
VOLUME /data
EXPOSE 8501
ENTRYPOINT ["footnote"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
