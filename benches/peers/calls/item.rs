//! The host's struct.

#[derive(Clone, Copy, Debug, PartialEq, dsvm::Expose)]
#[repr(C)]
pub struct Item {
    pub clicks: f64,
    pub views: f64,
    pub price: f64,
    pub rating: f64,
    pub age: f64,
    pub margin: f64,
    pub stock: i32,
    pub category: i32,
}

impl Item {
    pub fn score(&self) -> f64 {
        if self.stock == 0 {
            return 0.0;
        }
        let appeal = self.clicks / (self.views + 1.0) + 0.2 * self.rating - 0.01 * self.age;
        let score = appeal * self.price * self.margin;
        if self.category == 3 { 1.5 * score } else { score }
    }
}

pub fn sample(count: usize) -> Vec<Item> {
    let item = |n: i32| Item {
        clicks: f64::from(n % 97),
        views: f64::from(100 + n % 911),
        price: f64::from(5 + n % 53),
        rating: f64::from(n % 5),
        age: f64::from(n % 31),
        margin: 0.25,
        stock: n % 17,
        category: n % 7,
    };
    (0..).map(item).take(count).collect()
}
