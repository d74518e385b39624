// feed.dsf and rules.dsf as a C programmer would write them.
#include <math.h>

struct Items {
    const double *ctr, *cvr, *like_rate, *dwell_s, *price, *age_hours, *quality;
    const int *category, *stock;
    int count, wanted_category, user_days, hour;
};

static double least(double a, double b) { return a < b ? a : b; }
static double greatest(double a, double b) { return a > b ? a : b; }

void feed(struct Items in, double *scores) {
    double w_click = 1.0;
    double w_buy = 0.6 + 0.4 * least(in.user_days / 30.0, 1);
    double w_like = in.hour >= 19 && in.hour <= 23 ? 0.5 : 0.3;
    double half_life = in.user_days < 7 ? 12 : 36;
    for (int i = 0; i < in.count; i++) {
        double click = pow(0.01 + in.ctr[i], w_click);
        double buy = pow(1 + 20 * in.ctr[i] * in.cvr[i] * log(1 + in.price[i]), w_buy);
        double like = pow(1 + 5 * in.like_rate[i], w_like);
        double stay = 1 / (1 + exp(-(in.dwell_s[i] - 20) / 8));
        double model = click * buy * like * (0.5 + stay);
        double freshness = 1 + 0.5 * exp(-0.693 * in.age_hours[i] / half_life);
        double match = in.category[i] == in.wanted_category ? 1.3 : 1;
        double craft = 0.8 + 0.4 * sqrt(greatest(in.quality[i], 0));
        double scarcity = in.stock[i] == 0 ? 0 : in.stock[i] < 3 ? 0.9 : 1;
        scores[i] = model * (least(freshness * match * craft, 2) * scarcity);
    }
}

void rules(struct Items in, double *scores) {
    double w_like = in.hour >= 19 && in.hour <= 23 ? 3 : 2;
    double w_buy = 10 + least(in.user_days, 30) / 3;
    for (int i = 0; i < in.count; i++) {
        double linear = 4 * in.ctr[i] + w_buy * in.cvr[i] + w_like * in.like_rate[i] +
                        0.01 * least(in.dwell_s[i], 60);
        double crossed = 30 * in.ctr[i] * in.cvr[i] + 2 * in.like_rate[i] * in.quality[i];
        double decay = 1 / (1 + in.age_hours[i] / 72);
        double band = in.price[i] < 50 ? 1.1 : in.price[i] < 300 ? 1 : 0.85;
        double match = in.category[i] == in.wanted_category ? 1.3 : 1;
        double penalty = in.quality[i] < 0.2 || in.stock[i] == 0 ? 0.1 : 1;
        scores[i] = (linear + crossed) * (0.7 + 0.3 * decay) * band * match * penalty;
    }
}
