FROM python:3.12-slim AS build
RUN python -m venv /opt/moodwire
COPY . /source
# rattler only installs a Redis for `run` and `up`.
RUN /opt/moodwire/bin/pip install --no-cache-dir --no-compile "/source[sink]" \
 && /opt/moodwire/bin/pip uninstall --yes py-rattler pip \
 && find /opt/moodwire -type d -name tests -path '*/site-packages/*' -prune -exec rm -r {} + \
 && python -m compileall -q /opt/moodwire/lib
# The classic recipes are trained with these. NLTK looks for them under its environment's prefix.
RUN /opt/moodwire/bin/python -m nltk.downloader --exit-on-error --dir /opt/moodwire/nltk_data stopwords wordnet
# These commands run the kernels, and so leave them compiled beside their sources, where any user can read them.
ENV PATH=/opt/moodwire/bin:$PATH
RUN moodwire train sample --algorithm knn -o /dev/null \
 && moodwire train sample --from default -o /dev/null \
 && moodwire classify --input sample --model bayes > /dev/null \
 && moodwire classify --input sample --toward Skylumo --explain > /dev/null \
 && moodwire report sample > /dev/null \
 && chmod -R a+rX /opt/moodwire

FROM python:3.12-slim
COPY --from=build /opt/moodwire /opt/moodwire
ENV PATH=/opt/moodwire/bin:$PATH OPENBLAS_NUM_THREADS=1
RUN useradd --create-home --uid 1000 moodwire && chmod 755 /home/moodwire
USER 1000
WORKDIR /home/moodwire
# A volume that is mounted here takes this folder's owner.
RUN mkdir -p .local/share/moodwire
ENTRYPOINT ["moodwire"]
CMD ["worker"]
