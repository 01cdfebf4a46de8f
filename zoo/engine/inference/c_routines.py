"""The C functions that an exported header may use. They need no library, not even libm."""

ROUTINES = {
    "clip": """\
static inline float policy_clip(float x, float low, float high) {
    return x < low ? low : x > high ? high : x;
}""",
    "exp": """\
/* exp(x) for x <= 0. Below -30 it is too small to matter here. */
static inline float policy_exp(float x) {
    float r, y;
    int halvings;
    if (!(x > -30.0f)) return x < 0.0f ? 0.0f : x;
    halvings = (int)(0.5f - x * 1.44269504f);
    r = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;
    y = 1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040));
    y = 1.0f + r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * y))));
    return y / ((float)(1L << (halvings / 2)) * (float)(1L << (halvings - halvings / 2)));
}""",
    "relu": """\
static inline float policy_relu(float x) { return x < 0.0f ? 0.0f : x; }""",
    "leaky_relu": """\
static inline float policy_leaky_relu(float x, float slope) { return x < 0.0f ? slope * x : x; }""",
    "hardtanh": """\
static inline float policy_hardtanh(float x, float most) { return policy_clip(x, -most, most); }""",
    "elu": """\
static inline float policy_elu(float x, float alpha) {
    return x < 0.0f ? alpha * (policy_exp(x) - 1.0f) : x;
}""",
    "tanh": """\
static inline float policy_tanh(float x) {
    const float e = policy_exp(x < 0.0f ? 2.0f * x : -2.0f * x);
    return (x < 0.0f ? e - 1.0f : 1.0f - e) / (1.0f + e);
}""",
    "sigmoid": """\
static inline float policy_sigmoid(float x) {
    const float e = policy_exp(x < 0.0f ? x : -x);
    return (x < 0.0f ? e : 1.0f) / (1.0f + e);
}""",
    "silu": """\
static inline float policy_silu(float x) { return x * policy_sigmoid(x); }""",
    "gelu": """\
/* The normal tail is formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7. */
static inline float policy_gelu(float x) {
    const float t = 1.0f / (1.0f + 0.2316419f * (x < 0.0f ? -x : x));
    const float high = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    const float tail = 0.5f * t * (0.254829592f + t * (-0.284496736f + t * high));
    const float below = tail * policy_exp(-0.5f * x * x);
    return x * (x < 0.0f ? below : 1.0f - below);
}""",
    "dense": """\
/* A row of weights for each input, so that a compiler can vectorise the inner loop. */
static inline void policy_dense(const float *in, long inputs, const float *weights,
                                const float *bias, float *out, long outputs) {
    long i, j;
    for (j = 0; j < outputs; j++) out[j] = 0.0f;
    for (i = 0; i < inputs; i++) {
        const float value = in[i];
        for (j = 0; j < outputs; j++) out[j] += value * weights[i * outputs + j];
    }
    for (j = 0; j < outputs; j++) out[j] += bias[j];
}""",
    "argmax": """\
static inline float policy_argmax(const float *values, long count) {
    long i, best = 0;
    for (i = 1; i < count; i++) {
        if (values[i] > values[best]) best = i;
    }
    return (float)best;
}""",
}
"""Each comes after those that it calls."""
