# From the checkout: docker build --file cluster/Dockerfile --tag gantune .
FROM rayproject/ray:2.61.0-py311-cu128

COPY --chown=ray . /tmp/source
RUN pip install --no-cache-dir --constraint /tmp/source/constraints.txt /tmp/source \
    && rm -rf /tmp/source

ENV RAY_USAGE_STATS_ENABLED=0
